import { requesterOf } from '../ownership.ts';
import type { Draft } from './draft.ts';
import { end } from './ending.ts';
import { refuseRetry } from './retry.ts';
import { requestSequel } from './sequels.ts';

/**
 * Stops a run whose version was rolled back while it stood in line. A run keeps its version, so a retry takes the
 * intent to the live one. An undo is let through, since it asks no model and may be mending that version's work.
 */
export function turnAway(draft: Draft, rolledBack: readonly number[] = []): boolean {
  const { pinned, undo } = draft.state;
  if (undo || !rolledBack.includes(pinned.version)) return false;
  const outcome = `Version ${pinned.version} was rolled back before this run began.`;
  end(draft, { status: 'stopped', outcome, unmet: ['the run did not begin'], fault: 'policy' });
  if (refuseRetry(draft.state, []) === undefined)
    requestSequel(draft, { type: 'request_sequel', kind: 'retry', actor: requesterOf(draft.state) });
  return true;
}
