// What the entry of an MCP server or an OpenAPI document says for all its tools.
import { SCOPES } from '@belay/policy';
import type { DataTool } from '../folder.ts';
import { ENTRY_WORDS, type EntryKind } from '../mcp/offer.ts';
import { checkCel } from './expressions.ts';
import { refuseFields } from './fields.ts';

export function checkEntry({ draft, site }: DataTool, kind: EntryKind): void {
  const { entry, item } = ENTRY_WORDS[kind];
  if (draft.name?.includes('.'))
    site.at('name').error(`${entry}'s name cannot hold a dot, which parts it from its ${item}s' names.`);
  refuseFields(['input'], draft, site, `${entry} gives the input of each of its ${item}s.`);
  if (kind === 'openapi')
    refuseFields(['effect'], draft, site, "An operation's method gives its effect, unless effects names it.");
  else if (draft.effect !== 'write')
    refuseFields(['effect'], draft, site, `Each of ${entry}'s tools is a write, unless effects names it.`);
  refuseFields(
    ['fallback', 'reconcile', 'undo'],
    draft,
    site,
    `One setting cannot fit all of ${entry}'s ${item}s.`,
  );
  if (draft.effects)
    refuseFields(['effects'], draft[kind] ?? {}, site.at(kind), 'The entry already has effects.');
  checkCel(draft.failedWhen, site.at('failedWhen'), { variables: SCOPES.failedWhen }, 'bool');
  checkCel(draft.ref, site.at('ref'), { variables: SCOPES.ref });
  const place = { variables: SCOPES.select };
  if (typeof draft.select !== 'object') checkCel(draft.select, site.at('select'), place);
  else
    for (const [name, source] of Object.entries(draft.select))
      checkCel(source, site.at('select', name), place);
}
