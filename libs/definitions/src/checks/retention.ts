import type { WrittenAgent } from '../folder.ts';
import { listedBy } from '../policies.ts';
import type { Catalog } from './catalog.ts';
import { rulesOf } from './run-calls.ts';

const THREAD_CALLS = /(?<![\w.])thread\s*\.\s*calls\b/;

/** An expired run takes its calls out of its conversation, and its notes out of memory. */
export function checkRetention(agent: WrittenAgent, catalog: Catalog): void {
  const { draft, parsed, site } = agent;
  const expiring = familyOf(agent, catalog).find((it) => it.draft.privacy?.retain !== undefined);
  for (const rule of expiring ? rulesOf(agent) : []) {
    if (!THREAD_CALLS.test(String(rule.draft.when))) continue;
    rule.site
      .at('when')
      .warn(
        `thread.calls loses the calls of each run that privacy.retain of ${expiring?.draft.name} expires, so this rule forgets them too.`,
        'For a limit that must outlast the runs, use a budget with per: total.',
      );
  }
  if ((parsed?.memory?.ttl ?? 0) > (parsed?.privacy?.retain ?? Infinity))
    site
      .at('memory', 'ttl')
      .warn(
        `A note goes with the run that wrote it, and privacy.retain of ${draft.name} is shorter than this.`,
        'Shorten ttl, or lengthen retain.',
      );
}

/** The agent, and those whose runs can be in one conversation with its own. */
function familyOf(agent: WrittenAgent, { folder, tools }: Catalog): WrittenAgent[] {
  const childrenOf = (parent: WrittenAgent): WrittenAgent[] =>
    listedBy(parent).flatMap((name) => tools.get(name)?.child ?? []);
  const family = new Set([agent]);
  for (const child of family)
    for (const parent of folder.agents) if (childrenOf(parent).includes(child)) family.add(parent);
  for (const parent of family) for (const child of childrenOf(parent)) family.add(child);
  return [...family];
}
