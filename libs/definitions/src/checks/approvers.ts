// Whom an agent's calls are put before, and what they may change.
import { hasScope, isJsonObject, isWithin, suggest } from '@belay/contracts';
import type { GrantDraft, WrittenAgent } from '../folder.ts';
import { entriesFor } from '../policies.ts';
import type { Site } from '../report.ts';
import { entriesAt, type Catalog } from './catalog.ts';
import { refuseFields } from './fields.ts';

/** `by` and `quorum`, in an agent's entry for a tool or in a policy's. */
export function checkReviewers({ rules }: GrantDraft, grantSite: Site, catalog: Catalog): void {
  for (const { draft, site } of entriesAt(rules, grantSite.at('rules'))) {
    if (draft.then === 'review') catalog.checkSetting('role', draft.by, site.at('by'));
    else if (draft.then !== undefined)
      refuseFields(['by', 'quorum'], draft, site, `No staff are asked by a rule with then: ${draft.then}.`);
  }
}

/** `tools` names all of the agent's, if they are known. */
export function checkApprovals(
  agent: WrittenAgent,
  tools: readonly string[] | undefined,
  catalog: Catalog,
): void {
  if (tools) checkEditable(agent, tools, catalog);
  const own = (agent.draft.tools ?? []).flatMap((draft, index) =>
    typeof draft === 'object' ? [{ draft, site: agent.site.at('tools', index) }] : [],
  );
  const shared = (tools ?? []).flatMap((name) => entriesFor(agent, name, catalog.servers));
  for (const { draft, site } of [...own, ...new Set(shared)]) {
    if ('authority' in draft && draft.authority === 'confirm') checkCustomer(agent, site.at('authority'));
    for (const rule of entriesAt(draft.rules, site.at('rules'))) {
      if (rule.draft.then === 'confirm') checkCustomer(agent, rule.site.at('then'));
      if (rule.draft.then === 'review') checkRoleDecides(agent, rule.draft.by, rule.site.at('by'), catalog);
    }
  }
}

function checkCustomer({ draft }: WrittenAgent, site: Site): void {
  if (draft.driver === 'mcp_external')
    site.error(
      `${draft.name} has driver mcp_external, so it has no customer to confirm a call.`,
      'Use review.',
    );
  else if (draft.triggers?.length)
    site.warn(
      `A run that a trigger of ${draft.name} starts has no customer, so such a call is denied there.`,
      'Use review if those runs need the tool.',
    );
}

function checkRoleDecides(
  { draft: { name } }: WrittenAgent,
  by: string | undefined,
  site: Site,
  catalog: Catalog,
): void {
  const roles = catalog.folder.settings.parsed?.roles;
  const role = by !== undefined && roles && Object.hasOwn(roles, by) ? roles[by] : undefined;
  if (name === undefined || role === undefined) return;
  if (!isWithin(role.definitions, name))
    site.error(
      `The role ${by} does not apply to ${name}, so nobody could approve.`,
      `Add ${name} to the role's definitions in belay.yaml.`,
    );
  else if (!hasScope(role.scopes, 'approvals:decide'))
    site.warn(
      `The role ${by} does not give the scope approvals:decide, so its holders need that from elsewhere.`,
      "Add it to the role's scopes in belay.yaml.",
    );
}

function checkEditable({ draft, site }: WrittenAgent, tools: readonly string[], catalog: Catalog): void {
  const edit = draft.approvals?.edit;
  if (!Array.isArray(edit)) return;
  const known = tools.flatMap((name) => {
    const properties = catalog.tools.get(name)?.input?.properties;
    return isJsonObject(properties) ? Object.keys(properties) : [];
  });
  for (const [index, field] of edit.entries()) {
    if (field === undefined || known.includes(field)) continue;
    site
      .at('approvals', 'edit', index)
      .warn(
        `No tool of this agent lists an argument named "${field}".`,
        suggest(field, known) ?? 'Name a top-level argument.',
      );
  }
}
