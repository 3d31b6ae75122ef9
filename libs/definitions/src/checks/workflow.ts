import { suggest } from '@belay/contracts';
import { SCOPES } from '@belay/policy';
import type { CheckDraft, WrittenAgent } from '../folder.ts';
import { expandWildcards } from '../mcp/wildcards.ts';
import type { Site } from '../report.ts';
import { type Catalog, entriesAt, indexByName } from './catalog.ts';
import { checkCel, checkProse, checkNamedRead, type Place } from './expressions.ts';
import { checkListedOnce } from './fields.ts';

/** The names that an agent defines, where all of them are known. */
interface Known {
  readonly sources: Place['sources'];
  readonly tools: readonly string[] | undefined;
}

/** An agent's stages, and every check: its own and theirs. */
export function checkWorkflow(agent: WrittenAgent, { sources, tools }: Known, catalog: Catalog): void {
  const stages = entriesAt(agent.draft.workflow, agent.site.at('workflow'));
  indexByName(stages, 'stage');
  for (const { draft, site } of stages) {
    catalog.checkSkill(draft.skill, site.at('skill'));
    checkCel(draft.when, site.at('when'), { variables: SCOPES.choice, sources }, 'bool');
    checkProse(draft.instructions, site.at('instructions'), { variables: SCOPES.instructions });
    checkListedOnce(draft.tools, site.at('tools'));
    for (const [index, name] of (draft.tools ?? []).entries()) {
      if (name === undefined || !tools) continue;
      if (expandWildcards([name], catalog.servers).some((it) => tools.includes(it))) continue;
      const fix =
        (catalog.tools.has(name) ? undefined : suggest(name, tools)) ?? "Add it to the agent's tools.";
      site.at('tools', index).error(`The agent does not list a tool named "${name}".`, fix);
    }
  }

  const checks = [...stages, agent].flatMap(({ draft, site }) => entriesAt(draft.verify, site.at('verify')));
  indexByName(checks, 'check');
  for (const { draft, site } of checks) checkCheck(draft, site, sources, catalog);
}

function checkCheck(draft: CheckDraft, site: Site, sources: Place['sources'], catalog: Catalog): void {
  const before = { variables: SCOPES.check, sources };
  checkCel(draft.when, site.at('when'), before, 'bool');
  if (draft.tool === undefined && draft.args && !site.at('tool').flawed) {
    site.at('tool').error('The check has args, but no tool to take them.', 'Add tool, or remove args.');
  }
  const reads = draft.tool !== undefined || site.at('tool').flawed;
  const tool = checkNamedRead(draft, site, before, catalog);
  checkCel(
    draft.expect,
    site.at('expect'),
    reads ? { variables: SCOPES.expect, sources, tool } : before,
    'bool',
  );
}
