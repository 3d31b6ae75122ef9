import { nearest, OWN_PARAMS, SCOPES, suggest } from '@belay/contracts';
import { CODE_FILE } from '../files/layout.ts';
import { namedFile } from '../files/named-path.ts';
import type { ModelDraft } from '../folder.ts';
import type { Site } from '../report.ts';
import type { Catalog } from './catalog.ts';
import { checkSecret, checkUrl, checkVariables, resolveHere } from './connection.ts';
import { checkHeaders } from './http.ts';
import { checkTimeZone } from './time-zone.ts';

export function checkSettings(catalog: Catalog): void {
  const { draft, site } = catalog.folder.settings;
  for (const [name, model] of Object.entries(draft.models ?? {})) {
    if (model) checkModel(model, site.at('models', name), catalog);
  }
  for (const [name, budget] of Object.entries(draft.budgets ?? {})) {
    checkTimeZone(budget?.timezone, site.at('budgets', name, 'timezone'));
  }
  for (const [name, role] of Object.entries(draft.roles ?? {})) {
    checkRole(role?.scopes ?? [], role?.definitions ?? [], site.at('roles', name), catalog);
  }
  for (const [index, alert] of (draft.alerts ?? []).entries()) {
    const webhook = site.at('alerts', index, 'webhook');
    checkUrl(alert?.webhook?.url, webhook.at('url'), catalog);
    checkVariables(alert?.webhook?.secret, webhook.at('secret'), catalog);
    checkSecret(alert?.webhook?.secret, webhook.at('secret'));
  }
}

type Names = readonly (string | undefined)[];

/** Only warnings, since a scope may be a tool's, and another folder may publish the agent. */
function checkRole(scopes: Names, definitions: Names, site: Site, { folder }: Catalog): void {
  for (const [index, scope] of scopes.entries()) {
    const meant =
      scope === undefined || SCOPES.some((own) => own === scope) ? undefined : nearest(scope, SCOPES);
    if (meant) site.at('scopes', index).warn(`Belay has no scope "${scope}".`, `Did you mean "${meant}"?`);
  }
  const agents = folder.agents.flatMap(({ draft }) => draft.name ?? []);
  for (const [index, name] of definitions.entries()) {
    if (name !== undefined && !agents.includes(name) && folder.brokenAgents.length === 0)
      site.at('definitions', index).warn(`This folder has no agent named "${name}".`, suggest(name, agents));
  }
}

function checkModel(model: ModelDraft, site: Site, catalog: Catalog): void {
  const hasStandIn = model.standIn !== undefined || site.at('standIn').flawed;
  if (!model.model && !hasStandIn && !site.at('model').flawed) {
    site.at('model').error('The model has no name.', "Give the provider's name for it, or a standIn script.");
  }
  const inUse = !hasStandIn || Boolean(resolveHere(model.model ?? '', catalog.environment)?.trim());
  checkVariables(model.model, site.at('model'), catalog, inUse);
  checkUrl(model.baseUrl, site.at('baseUrl'), catalog, inUse);
  checkVariables(model.apiKey, site.at('apiKey'), catalog, inUse);
  checkSecret(model.apiKey, site.at('apiKey'));
  checkHeaders(model.headers, site.at('headers'), catalog, inUse);
  for (const key of OWN_PARAMS[model.api ?? 'chat'].filter(
    (reserved) => model.params?.[reserved] !== undefined,
  )) {
    site.at('params', key).error(`Belay sets "${key}" in each request itself.`, 'Remove it from params.');
  }
  if (model.standIn !== undefined) checkStandIn(model.standIn, site.at('standIn'), catalog.folder.dir);
}

function checkStandIn(script: string, site: Site, dir: string): void {
  const file = namedFile(dir, script, site);
  if (file !== undefined && !CODE_FILE.test(file))
    site.error('A stand-in is a TypeScript or JavaScript file.');
}
