import { isJsonObject } from '@belay/contracts';
import { lookupsNamedBy, SCOPES, templatesIn } from '@belay/policy';
import { builtInToolsOf } from '../built-in-tools.ts';
import type { GrantDraft, WrittenAgent, WrittenTool } from '../folder.ts';
import { expandWildcards, namesCovered, offerBehind } from '../mcp/wildcards.ts';
import { entriesFor } from '../policies.ts';
import type { Site } from '../report.ts';
import { checkChildInput } from './agent-tool.ts';
import { checkReviewers } from './approvers.ts';
import { checkArgument, checkInherited } from './arguments.ts';
import { type Catalog, entriesAt, indexByName } from './catalog.ts';
import { checkCel, checkProse, checkNamedRead, mayBeRead, type Place } from './expressions.ts';
import { checkGrounded, checkSourcesAreCalled } from './grounded.ts';
import { fallbacksOf } from './tools.ts';

/** Checks an agent's `tools` list, and gives the names of all its tools if they are known. */
export function checkGrants(
  agent: WrittenAgent,
  sources: Place['sources'],
  catalog: Catalog,
): string[] | undefined {
  const grants = (agent.draft.tools ?? []).map((entry, index) => {
    const site = agent.site.at('tools', index);
    return typeof entry === 'string'
      ? { draft: { name: entry }, site, nameSite: site }
      : { draft: entry ?? {}, site, nameSite: site.at('name') };
  });
  const written = [...indexByName(grants, 'tool').keys()];
  const listed = new Set(expandWildcards(written, catalog.servers));
  const builtIn = builtInToolsOf(agent, catalog.folder.skills);
  const covered = grants.map(({ draft: { name = '' }, draft, nameSite }) => {
    if (offerBehind(name, catalog.servers))
      return namesCovered(name, written, catalog.servers).flatMap((it) => catalog.tools.get(it) ?? []);
    const tool = builtIn.get(name) ?? catalog.tool(draft.name, nameSite);
    return tool && [tool];
  });
  // An entry that names no known tool may have been meant for a fallback.
  const isComplete = agent.draft.tools ? covered.every(Boolean) : !agent.site.at('tools').flawed;
  for (const [index, { draft, site }] of grants.entries()) {
    const tools = covered[index] ?? [];
    const tool = asOneTool(draft.name, tools);
    const shared = tools.flatMap(({ draft: { name = '' } }) => entriesFor(agent, name, catalog.servers));
    const bind = Object.fromEntries(shared.flatMap((it) => Object.entries(it.draft.bind ?? {})));
    checkGuarding(draft, tools, { sources }, site, catalog);
    if (tool) checkChildInput({ ...draft, bind }, tool, site, catalog);
    if (!tool || draft.authority === 'forbidden') continue;
    if (isComplete) checkFallbackListed(tool, listed, site, catalog);
    if (isComplete) checkSourcesAreCalled(agent, shared, listed, catalog);
    for (const fallback of fallbacksOf(tool, catalog))
      checkInherited(tool, fallback, Object.keys(bind), site);
  }
  return isComplete ? [...new Set([...listed, ...builtIn.keys()])] : undefined;
}

/** Under a wildcard, an expression may speak of an argument that only some of the tools have. */
function asOneTool(name: string | undefined, tools: readonly WrittenTool[]): WrittenTool | undefined {
  const [first] = tools;
  if (first?.form !== 'offered' || tools.length === 1) return first;
  const properties = tools.flatMap(({ input }) =>
    isJsonObject(input?.properties) ? Object.entries(input.properties) : [],
  );
  return { ...first, draft: { name }, input: { properties: Object.fromEntries(properties) } };
}

/** Checks the fields that an agent's entry for `tools` has in common with a policy's. */
export function checkGuarding(
  grant: GrantDraft,
  tools: readonly WrittenTool[],
  agent: Pick<Place, 'sources' | 'agent'>,
  site: Site,
  catalog: Catalog,
): void {
  const known = { ...agent, tool: asOneTool(grant.name, tools) };
  for (const [name, source] of Object.entries(grant.bind ?? {})) {
    tools.every((each) => checkArgument(name, each, site.at('bind', name)));
    checkCel(source, site.at('bind', name), { ...known, variables: SCOPES.bind });
  }

  checkGrounded(grant, known, site, catalog);

  const readers = entriesAt(grant.lookup, site.at('lookup'));
  const namesAreKnown = grant.lookup ? readers.every(({ draft }) => draft.name) : !site.at('lookup').flawed;
  const names = [...indexByName(readers, 'lookup').keys()];
  const lookups = namesAreKnown ? names : undefined;
  for (const reader of readers)
    checkNamedRead(reader.draft, reader.site, { ...known, variables: SCOPES.lookup }, catalog);

  for (const [index, rule] of (grant.rules ?? []).entries()) {
    checkCel(
      rule?.when,
      site.at('rules', index, 'when'),
      { ...known, variables: SCOPES.rule, lookups },
      'bool',
    );
    checkProse(rule?.reason, site.at('rules', index, 'reason'), { variables: SCOPES.rule });
  }
  checkReviewers(grant, site, catalog);
  for (const [index, spend] of (grant.spend ?? []).entries()) {
    const place = { ...known, variables: SCOPES.spend, lookups };
    catalog.checkSetting('budget', spend?.budget, site.at('spend', index, 'budget'));
    checkCel(spend?.amount, site.at('spend', index, 'amount'), place);
    checkCel(spend?.key, site.at('spend', index, 'key'), place);
  }
  if (!site.flawed) checkLookupsAreRead(grant, site);
}

function checkLookupsAreRead({ lookup, rules, spend }: GrantDraft, site: Site): void {
  const read = [
    ...(rules ?? []).flatMap((rule) => [rule?.when, ...templatesIn(rule?.reason ?? '')]),
    ...(spend ?? []).flatMap((it) => [it?.amount, it?.key]),
  ].flatMap((source) => (typeof source === 'string' ? lookupsNamedBy(source) : []));
  for (const { draft, site: place } of entriesAt(lookup, site.at('lookup'))) {
    if (read.includes(draft.name) || read.includes(undefined)) continue;
    place.warn(
      `Nothing reads the lookup ${draft.name}, so it is made for every call, only to see that it succeeds.`,
      'Read it in a rule or an amount, or remove it if its failure need not deny the call.',
    );
  }
}

/** A fallback goes through the guard, and an agent must not gain a write that its own file does not show. */
function checkFallbackListed(
  tool: WrittenTool,
  listed: ReadonlySet<string>,
  site: Site,
  catalog: Catalog,
): void {
  for (const fallback of fallbacksOf(tool, catalog)) {
    const { name = '' } = fallback.draft;
    // Whatever follows a listed tool is checked with that tool.
    if (listed.has(name)) return;
    if (mayBeRead(fallback)) continue;
    site.error(
      `The tool ${tool.draft.name} falls back to ${name}, which this agent does not list.`,
      `Add ${name} to tools, with the authority that it should have.`,
    );
  }
}
