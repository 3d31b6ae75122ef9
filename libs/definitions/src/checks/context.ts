import { READ_SKILL } from '@belay/contracts';
import { SCOPES } from '@belay/policy';
import type { WrittenAgent } from '../folder.ts';
import { skillToolOf } from '../skills.ts';
import { entriesAt, type Catalog, indexByName } from './catalog.ts';
import { checkNamedRead } from './expressions.ts';
import { checkListedOnce, checkOneOf, refuseFields } from './fields.ts';

/** Checks an agent's sources, and gives their names if all are known. Their files were checked on reading. */
export function checkContext(agent: WrittenAgent, catalog: Catalog): string[] | undefined {
  const list = agent.site.at('context');
  const sources = entriesAt(agent.draft.context, list);
  const namesAreKnown = agent.draft.context ? sources.every(({ draft }) => draft.name) : !list.flawed;
  const names = [...indexByName(sources, 'source').keys()];
  for (const { draft, site } of sources) {
    checkOneOf('A source', ['tool', 'file'], draft, site);
    if (draft.file === undefined) checkNamedRead(draft, site, { variables: SCOPES.contextArgs }, catalog);
    else if (draft.tool === undefined) {
      refuseFields(['args'], draft, site, 'A file takes no arguments.');
      if (draft.refresh === 'step')
        site.at('refresh').error('A file is read once, when the agent is published.', 'Remove refresh.');
    }
  }
  return namesAreKnown ? names : undefined;
}

export function checkSkills(agent: WrittenAgent, catalog: Catalog): void {
  const { draft, site } = agent;
  for (const [index, name] of (draft.skills ?? []).entries())
    catalog.checkSkill(name, site.at('skills', index));
  checkListedOnce(draft.skills, site.at('skills'));
  const own = catalog.tools.get(READ_SKILL);
  if (own && skillToolOf(agent, catalog.folder.skills)) {
    const clash = `Its skills add a tool named "${READ_SKILL}", and so does ${own.site.address}.`;
    site.at('skills').error(clash, 'Rename the one there.');
  }
}
