import type { DataTool, GrantDraft, WrittenAgent, WrittenTool } from '../folder.ts';
import { cannotWrite } from '../implied.ts';
import { expandWildcards } from '../mcp/wildcards.ts';
import { memoryToolsOf } from '../memory-tools.ts';
import { entriesFor, listedBy } from '../policies.ts';
import type { Site } from '../report.ts';
import type { Catalog } from './catalog.ts';
import { refuseFields } from './fields.ts';

export function checkAgentTool({ draft, site, child }: DataTool, catalog: Catalog): void {
  catalog.checkAgent(draft.agent, site.at('agent'));
  if (child?.draft.driver === 'mcp_external') {
    site
      .at('agent')
      .error(
        `The agent ${draft.agent} has driver mcp_external, so it takes no intent.`,
        'List its tools in the agent that needs them.',
      );
  }
  refuseFields(['input'], draft, site, "An agent tool takes an intent, and the child's own input.");
  refuseFields(['pool'], draft, site, 'No executor takes an agent tool.');
  refuseFields(
    ['fallback', 'reconcile', 'failedWhen', 'select', 'settlesWithin'],
    draft,
    site,
    "The child's own outcome answers an agent tool.",
  );
  if ((draft.retry?.attempts ?? 1) > 1)
    site.at('retry').warn('A child run is started only once.', 'Remove retry.');

  if (draft.effect !== 'read' || !child || cannotWrite(child)) return;
  if (child.site.at('autonomy').flawed || child.site.at('driver').flawed) return;
  site
    .at('effect')
    .error(
      `The agent ${draft.agent} may write, so calling it is no read.`,
      `Remove effect, or set "autonomy: observe" at ${child.site.address}.`,
    );
}

/** A child that keeps members apart by its input does so only if no model can choose that input. */
export function checkChildInput(
  grant: GrantDraft,
  { child }: WrittenTool,
  site: Site,
  catalog: Catalog,
): void {
  if (child === undefined) {
    if (grant.modelChoosesInput)
      site.at('modelChoosesInput').warn('Only an agent tool has a child.', 'Remove modelChoosesInput.');
    return;
  }
  if (site.flawed || grant.modelChoosesInput || grant.authority === 'forbidden' || grant.bind?.['input'])
    return;
  const guarded = guardedByInput(child, catalog);
  if (guarded === undefined) return;
  site.error(
    `The model would choose the input of ${child.draft.name}, and with it ${guarded}.`,
    'Add "bind: { input: input }" to pass on this run\'s input, or "modelChoosesInput: true" if it may choose any.',
  );
}

function guardedByInput(child: WrittenAgent, { servers }: Catalog): string | undefined {
  const { memory, context } = child.draft;
  const variables = /\binput\b/.test(JSON.stringify(context ?? [])) ? /\b(input|context)\b/ : /\binput\b/;
  if (variables.test(String(memory?.key))) return 'whose notes it reads';
  const tools = [...expandWildcards(listedBy(child), servers), ...memoryToolsOf(child).keys()];
  for (const { draft } of tools.flatMap((tool) => entriesFor(child, tool, servers))) {
    if (variables.test(Object.values(draft.bind ?? {}).join(' ')))
      return `the bound arguments of ${draft.name}`;
  }
  return undefined;
}
