import type { WrittenAgent } from '../folder.ts';
import { entriesOf, listedBy } from '../policies.ts';
import { entriesAt, type Catalog } from './catalog.ts';

const RUN_CALLS = /(?<![\w.])run\s*\.\s*calls\b/;

/** A rule over `run.calls` lets another turn, or another run of the family, do the same again. */
export function checkRunCalls(agent: WrittenAgent, catalog: Catalog): void {
  const others = otherRunsOf(agent, catalog);
  if (others === undefined) return;
  const own = (agent.draft.tools ?? []).flatMap((draft, index) =>
    typeof draft === 'object' ? { draft, site: agent.site.at('tools', index) } : [],
  );
  for (const entry of [...own, ...agent.policies.flatMap(entriesOf)]) {
    for (const { draft, site } of entriesAt(entry.draft.rules, entry.site.at('rules'))) {
      if (!RUN_CALLS.test(String(draft.when))) continue;
      site
        .at('when')
        .warn(
          `run.calls holds only one run of ${agent.draft.name}, so this rule does not see ${others}.`,
          'Use thread.calls, which holds the whole conversation.',
        );
    }
  }
}

function otherRunsOf(agent: WrittenAgent, { tools }: Catalog): string | undefined {
  if (agent.draft.thread) return 'its earlier turns';
  if (listedBy(agent).some((name) => tools.get(name)?.child)) return 'its child runs';
  return [...tools.values()].some(({ child }) => child === agent) ? 'its parent or its siblings' : undefined;
}
