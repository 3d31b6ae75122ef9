import { SCOPES } from '@belay/policy';
import type { DataTool } from '../folder.ts';
import { checkCel } from './expressions.ts';
import { checkOneOf, refuseFields } from './fields.ts';

const NEEDED = { key: 'key: args.orderId', timeout: 'timeout: 3d' } as const;

export function checkWait(tool: DataTool): void {
  const { draft, site } = tool;
  const [wait = {}, place] = [draft.wait, site.at('wait')];
  checkOneOf('A wait', ['event', 'for'], wait, place);
  if (wait.event === undefined && wait.for !== undefined)
    refuseFields(['key', 'timeout'], wait, place, 'A wait for time takes no signal.');
  if (wait.event !== undefined && wait.for === undefined) {
    for (const field of ['key', 'timeout'] as const)
      if (wait[field] === undefined && !place.at(field).flawed)
        place.error(`A wait for an event needs a ${field}.`, `Add one, such as "${NEEDED[field]}".`);
    checkCel(wait.key, place.at('key'), { variables: SCOPES.waitKey, tool });
  }
  if ((draft.effect ?? 'read') !== 'read')
    site.at('effect').error('A wait changes nothing, so it is a read.', 'Remove effect.');
  if (draft.timeout !== undefined)
    site
      .at('timeout')
      .error('How long a wait lasts is written inside wait.', 'Use wait.timeout or wait.for.');
  refuseFields(
    ['pool', 'retry', 'fallback', 'reconcile', 'failedWhen', 'select', 'ref', 'settlesWithin'],
    draft,
    site,
    'No executor takes a wait: a signal or the time answers it.',
  );
}
