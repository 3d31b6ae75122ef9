import type { WrittenAgent } from '../folder.ts';
import { entriesOf, listedBy } from '../policies.ts';
import { entriesAt, type Catalog } from './catalog.ts';

const RUN_CALLS = /(?<![\w.])run\s*\.\s*calls\b/;

/** A rule over `run.calls` lets another turn, or another run of the family, do the same again. */
export function checkRunCalls(agent: WrittenAgent, catalog: Catalog): void {
  const others = otherRunsOf(agent, catalog);
  if (others === undefined) return;
  for (const { draft, site } of rulesOf(agent)) {
    if (!RUN_CALLS.test(String(draft.when))) continue;
    site
      .at('when')
      .warn(
        `run.calls holds only one run of ${agent.draft.name}, so this rule does not see ${others}.`,
        'Use thread.calls, which holds the whole conversation.',
      );
  }
}

/** Its own, and those of its policies. */
export function rulesOf(agent: WrittenAgent): { draft: { when?: unknown }; site: WrittenAgent['site'] }[] {
  const own = (agent.draft.tools ?? []).flatMap((draft, index) =>
    typeof draft === 'object' ? { draft, site: agent.site.at('tools', index) } : [],
  );
  return [...own, ...agent.policies.flatMap(entriesOf)].flatMap(({ draft, site }) =>
    entriesAt(draft.rules, site.at('rules')),
  );
}

function otherRunsOf(agent: WrittenAgent, { tools }: Catalog): string | undefined {
  if (agent.draft.thread) return 'its earlier turns';
  if (listedBy(agent).some((name) => tools.get(name)?.child)) return 'its child runs';
  return [...tools.values()].some(({ child }) => child === agent) ? 'its parent or its siblings' : undefined;
}
