import { SCOPES } from '@belay/policy';
import type { GrantDraft, WrittenAgent, WrittenTool } from '../folder.ts';
import type { Site } from '../report.ts';
import { checkArgument } from './arguments.ts';
import { type Catalog, indexByName } from './catalog.ts';
import { checkCel, checkReader, mayBeRead } from './expressions.ts';
import { fallbacksOf } from './tools.ts';

/** An agent's `tools` list. */
export function checkGrants(agent: WrittenAgent, catalog: Catalog): void {
  const grants = (agent.draft.tools ?? []).map((entry, index) => {
    const site = agent.site.at('tools', index);
    return typeof entry === 'string'
      ? { draft: { name: entry }, site, nameSite: site }
      : { draft: entry ?? {}, site, nameSite: site.at('name') };
  });
  const listed = indexByName(grants, 'tool');
  const tools = grants.map(({ draft, nameSite }) => catalog.tool(draft.name, nameSite));
  // An entry that names no known tool may have been meant for a fallback.
  const isComplete = tools.every(Boolean);
  for (const [index, { draft, site }] of grants.entries()) {
    const tool = tools[index];
    checkPolicy(draft, tool, site, catalog);
    if (tool && isComplete && draft.authority !== 'forbidden')
      checkFallbackListed(tool, listed, site, catalog);
  }
}

function checkPolicy(grant: GrantDraft, tool: WrittenTool | undefined, site: Site, catalog: Catalog): void {
  for (const [name, source] of Object.entries(grant.bind ?? {})) {
    if (tool) checkArgument(name, tool, site.at('bind', name));
    checkCel(source, site.at('bind', name), { variables: SCOPES.bind, tool });
  }

  const readers = (grant.lookup ?? []).map((draft = {}, index) => ({
    draft,
    site: site.at('lookup', index),
  }));
  const namesAreKnown = grant.lookup ? readers.every(({ draft }) => draft.name) : !site.at('lookup').flawed;
  const names = [...indexByName(readers, 'lookup').keys()];
  const lookups = namesAreKnown ? names : undefined;
  for (const reader of readers) checkReader(reader.draft, reader.site, SCOPES.lookup, catalog);

  for (const [index, rule] of (grant.rules ?? []).entries()) {
    checkCel(rule?.when, site.at('rules', index, 'when'), { variables: SCOPES.rule, tool, lookups }, 'bool');
  }
  for (const [index, spend] of (grant.spend ?? []).entries()) {
    const place = { variables: SCOPES.spend, tool, lookups };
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
