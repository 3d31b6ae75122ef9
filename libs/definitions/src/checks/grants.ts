import { SCOPES } from '@belay/policy';
import type { GrantDraft, WrittenAgent, WrittenTool } from '../folder.ts';
import { memoryToolsOf } from '../memory-tools.ts';
import type { Site } from '../report.ts';
import { checkArgument } from './arguments.ts';
import { type Catalog, entriesAt, indexByName } from './catalog.ts';
import { checkCel, checkReader, mayBeRead, type Place } from './expressions.ts';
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
  const listed = indexByName(grants, 'tool');
  const memoryTools = memoryToolsOf(agent);
  const tools = grants.map(
    ({ draft, nameSite }) => memoryTools.get(draft.name ?? '') ?? catalog.tool(draft.name, nameSite),
  );
  // An entry that names no known tool may have been meant for a fallback.
  const isComplete = agent.draft.tools ? tools.every(Boolean) : !agent.site.at('tools').flawed;
  for (const [index, { draft, site }] of grants.entries()) {
    const tool = tools[index];
    checkPolicy(draft, { tool, sources }, site, catalog);
    if (tool && isComplete && draft.authority !== 'forbidden')
      checkFallbackListed(tool, listed, site, catalog);
  }
  return isComplete ? [...new Set([...listed.keys(), ...memoryTools.keys()])] : undefined;
}

function checkPolicy(
  grant: GrantDraft,
  known: Pick<Place, 'tool' | 'sources'>,
  site: Site,
  catalog: Catalog,
): void {
  for (const [name, source] of Object.entries(grant.bind ?? {})) {
    if (known.tool) checkArgument(name, known.tool, site.at('bind', name));
    checkCel(source, site.at('bind', name), { ...known, variables: SCOPES.bind });
  }

  const readers = entriesAt(grant.lookup, site.at('lookup'));
  const namesAreKnown = grant.lookup ? readers.every(({ draft }) => draft.name) : !site.at('lookup').flawed;
  const names = [...indexByName(readers, 'lookup').keys()];
  const lookups = namesAreKnown ? names : undefined;
  for (const reader of readers)
    checkReader(reader.draft, reader.site, { ...known, variables: SCOPES.lookup }, catalog);

  for (const [index, rule] of (grant.rules ?? []).entries()) {
    checkCel(
      rule?.when,
      site.at('rules', index, 'when'),
      { ...known, variables: SCOPES.rule, lookups },
      'bool',
    );
  }
  for (const [index, spend] of (grant.spend ?? []).entries()) {
    const place = { ...known, variables: SCOPES.spend, lookups };
    catalog.checkSetting('budget', spend?.budget, site.at('spend', index, 'budget'));
    checkCel(spend?.amount, site.at('spend', index, 'amount'), place);
    checkCel(spend?.key, site.at('spend', index, 'key'), place);
  }
}

/** A fallback goes through the guard, and an agent must not gain a write that its own file does not show. */
function checkFallbackListed(
  tool: WrittenTool,
  listed: ReadonlyMap<string, unknown>,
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
