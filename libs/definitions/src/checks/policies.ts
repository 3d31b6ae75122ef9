// A policy's own file, and every way in which it could guard less than it seems to.
import { hashOf, READ_SKILL } from '@belay/contracts';
import { builtInToolsOf } from '../built-in-tools.ts';
import type { WrittenAgent, WrittenPolicy, WrittenTool } from '../folder.ts';
import { expandWildcards, offerBehind } from '../mcp/wildcards.ts';
import { MEMORY_TOOLS } from '../memory-tools.ts';
import { entriesFor, entriesOf, type Entry, listedBy, toolsCovered } from '../policies.ts';
import type { Site } from '../report.ts';
import { celOf } from '../schemas/common.ts';
import { type Catalog, entriesAt, indexByName } from './catalog.ts';
import { mayBeRead, type Place } from './expressions.ts';
import { checkListedOnce } from './fields.ts';
import { checkGuarding } from './grants.ts';
import { fallbacksOf } from './tools.ts';

const BUILT_IN: readonly string[] = [...MEMORY_TOOLS, READ_SKILL];

const coveredBy = (policy: WrittenPolicy, { servers }: Catalog): string[] =>
  entriesOf(policy).flatMap(({ draft }) => toolsCovered(draft, servers));

export function checkPolicies(catalog: Catalog): void {
  const { policies, agents, brokenAgents } = catalog.folder;
  const byName = indexByName(policies, 'policy');
  const used = new Set(agents.flatMap((agent) => agent.policies));
  for (const policy of policies) {
    const entries = entriesOf(policy);
    indexByName(entries, 'tool');
    for (const entry of entries) {
      const { name = '' } = entry.draft;
      if (!BUILT_IN.includes(name) && !offerBehind(name, catalog.servers))
        catalog.tool(entry.draft.name, entry.site.at('name'));
      const tools = toolsCovered(entry.draft, catalog.servers).flatMap((it) => catalog.tools.get(it) ?? []);
      checkGuarding(entry.draft, tools, {}, entry.site, catalog);
      for (const tool of tools) checkFallbackGuarded(tool, policy, entry.site, catalog);
    }
  }
  if (brokenAgents.length > 0 || agents.some(({ site }) => site.at('policies').flawed)) return;
  for (const [name, policy] of byName) {
    if (!used.has(policy))
      policy.site
        .at('name')
        .warn('No agent names this policy, so it guards nothing.', `Add "policies: [${name}]" to one.`);
  }
}

/** An agent must list a fallback that writes, and its model can then call that one directly. */
function checkFallbackGuarded(tool: WrittenTool, policy: WrittenPolicy, site: Site, catalog: Catalog): void {
  for (const fallback of fallbacksOf(tool, catalog)) {
    const { name = '' } = fallback.draft;
    if (mayBeRead(fallback) || coveredBy(policy, catalog).includes(name)) continue;
    site.warn(
      `The tool ${tool.draft.name} falls back to ${name}, which a model can also call, and this policy does not guard.`,
      `Add an entry for ${name}.`,
    );
  }
}

/** `tools` are the names of all the agent's tools, if they are known. */
export function checkNamedPolicies(
  agent: WrittenAgent,
  { sources, tools }: { sources: Place['sources']; tools: readonly string[] | undefined },
  catalog: Catalog,
): void {
  const names = agent.draft.policies ?? [];
  checkListedOnce(names, agent.site.at('policies'));
  for (const [index, name] of names.entries()) catalog.checkPolicy(name, agent.site.at('policies', index));
  const { policies } = agent;
  if (policies.length === 0 || tools === undefined) return;
  const builtIn = builtInToolsOf(agent, catalog.folder.skills);
  const place = { sources, agent: agent.draft.name };
  for (const policy of policies) {
    for (const { draft, site } of entriesOf(policy)) {
      const covered = toolsCovered(draft, catalog.servers);
      if (!covered.some((name) => tools.includes(name))) continue;
      const guarded = covered.flatMap((name) => builtIn.get(name) ?? catalog.tools.get(name) ?? []);
      checkGuarding(draft, guarded, place, site, catalog);
    }
    checkReach(agent, policy, tools, catalog);
  }
  for (const tool of tools) checkAgreement(entriesFor(agent, tool, catalog.servers), tool);
}

/** Whichever of two won, the other's rules would judge something that their writer did not mean. */
function checkAgreement(entries: readonly Entry[], tool: string): void {
  const claims = entries.flatMap(({ draft, site }) => [
    ...Object.entries(draft.bind ?? {}).map(([name, source = '']) => ({
      what: `binding of ${name}`,
      value: celOf(source).trim(),
      site: site.at('bind', name),
      fix: 'Remove one, or make them the same.',
    })),
    ...entriesAt(draft.lookup, site.at('lookup')).map((lookup) => ({
      what: `lookup ${lookup.draft.name}`,
      value: hashOf([lookup.draft.tool ?? '', lookup.draft.args ?? {}]),
      site: lookup.site,
      fix: 'Rename one, or make them the same.',
    })),
  ]);
  const sound = claims.filter(({ site }) => !site.flawed);
  for (const { what, value, site, fix } of sound) {
    const first = sound.find((it) => it.what === what);
    if (first && first.value !== value)
      first.site.error(`For ${tool}, the ${what} differs from the one at ${site.address}.`, fix);
  }
}

/** The tools of a policy that the agent reaches without its own entry for them. */
function checkReach(
  agent: WrittenAgent,
  policy: WrittenPolicy,
  tools: readonly string[],
  catalog: Catalog,
): void {
  const { name } = policy.draft;
  const site = agent.site.at('policies', agent.draft.policies?.indexOf(name) ?? 0);
  const covered = coveredBy(policy, catalog);
  if (!policy.site.flawed && !covered.some((tool) => tools.includes(tool)))
    site.warn(
      `The policy ${name} guards none of this agent's tools, and a policy grants none.`,
      'List them under tools.',
    );

  for (const tool of tools.flatMap((it) => catalog.tools.get(it) ?? [])) {
    for (const { draft } of fallbacksOf(tool, catalog)) {
      if (draft.name === undefined || tools.includes(draft.name) || !covered.includes(draft.name)) continue;
      site.error(
        `The tool ${tool.draft.name} falls back to ${draft.name}, which the policy ${name} guards only where it is listed.`,
        `Add ${draft.name} to tools.`,
      );
    }
  }

  const family = new Set([agent]);
  for (const member of family) {
    const has = expandWildcards(listedBy(member), catalog.servers);
    for (const child of has.flatMap((it) => catalog.tools.get(it)?.child ?? [])) family.add(child);
    const open = member.draft.policies?.includes(name) ? undefined : has.find((it) => covered.includes(it));
    if (open === undefined) continue;
    site.warn(
      `This agent can start ${member.draft.name}, which has ${open} without the policy ${name}.`,
      `Add ${name} to the policies in ${member.site.file}.`,
    );
  }
}
