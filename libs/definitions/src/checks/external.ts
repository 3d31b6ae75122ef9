// An `mcp_external` definition: its tools are called by an outside client, so nothing that serves a model applies.
import { MCP_BUILT_INS, MODEL_FIELDS } from '@belay/contracts';
import type { WrittenAgent } from '../folder.ts';
import { entriesAt } from './catalog.ts';
import { refuseFields } from './fields.ts';

const ONE_CALL = 'With driver mcp_external, a run is one call from an MCP client, and uses no model.';

export function checkExternal({ draft, site }: WrittenAgent): void {
  refuseFields(['model', ...MODEL_FIELDS], draft, site, ONE_CALL);
  refuseFields(
    ['maxSteps', 'maxToolCalls', 'maxRepeats', 'maxTokens', 'maxUsd'],
    draft.loop ?? {},
    site.at('loop'),
    ONE_CALL,
  );
  for (const source of entriesAt(draft.context, site.at('context'))) {
    if (source.draft.refresh === 'step') refuseFields(['refresh'], source.draft, source.site, ONE_CALL);
  }
  for (const [index, entry] of (draft.tools ?? []).entries()) {
    const grant = typeof entry === 'string' ? { name: entry } : (entry ?? {});
    const place = site.at('tools', index);
    refuseFields(['ends'], grant, place, ONE_CALL);
    if (Object.values<string | undefined>(MCP_BUILT_INS).includes(grant.name))
      place.error(`The MCP surface has a tool of its own named ${grant.name}.`, 'Rename yours.');
  }
}
