import type { DataTool } from '../folder.ts';
import { cannotWrite } from '../implied.ts';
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
    ['fallback', 'reconcile', 'failedWhen'],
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
