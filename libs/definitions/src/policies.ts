// Which policies an agent names, and which tools their entries cover. The checks and the compiler must agree on this.
import type { GrantDraft, WrittenAgent, WrittenPolicy } from './folder.ts';
import { namesCovered, type Servers } from './mcp/wildcards.ts';
import { compareText, type Site } from './report.ts';

/** By name, so that the order of the agent's list changes no version. */
export function policiesOf(draft: WrittenAgent['draft'], all: readonly WrittenPolicy[]): WrittenPolicy[] {
  const names = [...new Set(draft.policies)].filter((name) => name !== undefined).toSorted(compareText);
  return names.flatMap((name) => all.find((policy) => policy.draft.name === name) ?? []);
}

/** Unlike an agent's, a policy's wildcard yields to no other entry: a rule added for one tool must take none away. */
export function toolsCovered(entry: { readonly name?: string } | undefined, servers: Servers): string[] {
  return entry?.name === undefined ? [] : namesCovered(entry.name, [], servers);
}

export interface Entry {
  readonly draft: GrantDraft;
  readonly site: Site;
}

export function entriesOf({ draft, site }: WrittenPolicy): Entry[] {
  return (draft.tools ?? []).map((entry, index) => ({ draft: entry ?? {}, site: site.at('tools', index) }));
}

/** The names in the agent's `tools`, with wildcards as written. */
export function listedBy({ draft }: WrittenAgent): string[] {
  return (draft.tools ?? []).flatMap((entry) => (typeof entry === 'string' ? entry : (entry?.name ?? [])));
}

/** All that the agent's own file and its policies say of one tool. */
export function entriesFor(agent: WrittenAgent, tool: string, servers: Servers): Entry[] {
  const listed = listedBy(agent);
  const own = (agent.draft.tools ?? []).flatMap((draft, index) =>
    typeof draft === 'object' && namesCovered(draft.name ?? '', listed, servers).includes(tool)
      ? [{ draft, site: agent.site.at('tools', index) }]
      : [],
  );
  const shared = agent.policies.flatMap(entriesOf);
  return [...own, ...shared.filter(({ draft }) => toolsCovered(draft, servers).includes(tool))];
}
