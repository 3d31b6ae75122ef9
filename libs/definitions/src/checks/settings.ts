import { OWN_PARAMS } from '@belay/contracts';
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
  for (const [index, alert] of (draft.alerts ?? []).entries()) {
    const webhook = site.at('alerts', index, 'webhook');
    checkUrl(alert?.webhook?.url, webhook.at('url'), catalog);
    checkVariables(alert?.webhook?.secret, webhook.at('secret'), catalog);
    checkSecret(alert?.webhook?.secret, webhook.at('secret'));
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
