import { SCOPES } from '@belay/policy';
import type { WrittenAgent, WrittenTool } from '../folder.ts';
import { isWait } from '../implied.ts';
import { entriesFor, entriesOf, toolsCovered } from '../policies.ts';
import { checkFit, requiredBy } from './arguments.ts';
import type { Catalog } from './catalog.ts';
import { checkText } from './expressions.ts';
import { checkListedOnce } from './fields.ts';
import { fallbacksOf } from './tools.ts';

const isAgent = (tool: WrittenTool): boolean => tool.form === 'data' && tool.draft.agent !== undefined;

export function checkUndo(tool: WrittenTool, catalog: Catalog): void {
  const { name, undo } = tool.draft;
  if (!undo) return;
  const site = tool.site.at('undo');
  if (isAgent(tool))
    return site.error(
      "A child's writes are undone by their own tools.",
      'Give those an undo, and remove this one.',
    );
  if (tool.effect === 'read')
    return site.error(`The tool ${name} only reads, so there is nothing to undo.`, 'Remove undo.');
  checkText(undo.args, site.at('args'), { variables: SCOPES.undo, tool });
  const undoing = catalog.tool(undo.tool, site.at('tool'));
  if (undoing === undefined) return;
  if (isAgent(undoing))
    return site.at('tool').error(`The tool ${undo.tool} starts an agent, and an undo calls no model.`);
  if (isWait(undoing) || undoing.effect === 'read')
    return site.at('tool').error(`The tool ${undo.tool} changes nothing, so it can undo nothing.`);
  if (!undoing.input || undoing.site.at('input').flawed) return;
  const bound = catalog.folder.agents
    .flatMap((agent) => entriesFor(agent, undo.tool ?? '', catalog.servers))
    .flatMap(({ draft }) => Object.keys(draft.bind ?? {}));
  const required = requiredBy(undoing.input).filter((it) => !bound.includes(it));
  checkFit(undo.args ?? {}, { ...undoing.input, required }, site.at('args'), `tool ${undo.tool}`);
}

/** `tools` are the names of all the agent's tools, if they are known. */
export function checkUndoing(
  agent: WrittenAgent,
  tools: readonly string[] | undefined,
  catalog: Catalog,
): void {
  const { draft, site } = agent;
  checkListedOnce(draft.undoOn, site.at('undoOn'));
  if (tools === undefined) return;
  const own = tools.flatMap((name) => catalog.tools.get(name) ?? []);
  if (draft.undoOn?.length && !own.some((tool) => tool.draft.undo || isAgent(tool)))
    site.at('undoOn').warn("None of this agent's tools has an undo.", 'Give one to each tool that writes.');

  for (const tool of own) {
    const undoing = catalog.tools.get(tool.draft.undo?.tool ?? '');
    const reached = undoing ? [undoing, ...fallbacksOf(undoing, catalog)] : [];
    for (const name of reached.flatMap((it) => it.draft.name ?? []).filter((it) => !tools.includes(it))) {
      const policy = agent.policies.find((it) =>
        entriesOf(it).some((entry) => toolsCovered(entry.draft, catalog.servers).includes(name)),
      );
      if (policy === undefined) continue;
      site
        .at('policies')
        .error(
          `The tool ${tool.draft.name} is undone by ${name}, which the policy ${policy.draft.name} guards only where it is listed.`,
          `Add ${name} to tools.`,
        );
    }
  }
}
