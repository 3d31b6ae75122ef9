import { priceIsKnown } from '@belay/models';
import { SCOPES } from '@belay/policy';
import { compileModel } from '../compile.ts';
import type { WrittenAgent } from '../folder.ts';
import type { Site } from '../report.ts';
import { modelSchema } from '../schemas/settings.ts';
import { type Catalog, entriesAt } from './catalog.ts';
import { resolveHere } from './connection.ts';
import { checkCel, type Place } from './expressions.ts';
import { checkListedOnce } from './fields.ts';

export async function checkModelChoice(
  { draft, site }: WrittenAgent,
  sources: Place['sources'],
  catalog: Catalog,
): Promise<void> {
  const choice = typeof draft.model === 'string' ? { use: draft.model } : (draft.model ?? {});
  const useSite = typeof draft.model === 'object' ? site.at('model', 'use') : site.at('model');
  catalog.checkSetting('budget', choice.budget, site.at('model', 'budget'));
  checkListedOnce(choice.fallback, site.at('model', 'fallback'));

  const reached = new Set<string>();
  const reach = (name: string | undefined, where: Site): void => {
    catalog.checkSetting('model', name, where);
    if (name !== undefined) reached.add(name);
  };
  if (!useSite.flawed && !(site.flawed && Object.keys(draft).length === 0))
    reach(choice.use ?? 'default', useSite);
  for (const [index, name] of (choice.fallback ?? []).entries())
    reach(name, site.at('model', 'fallback', index));
  for (const route of entriesAt(choice.routes, site.at('model', 'routes'))) {
    checkCel(route.draft.when, route.site.at('when'), { variables: SCOPES.choice, sources }, 'bool');
    reach(route.draft.use, route.site.at('use'));
  }

  for (const name of reached) {
    if (choice.budget !== undefined) await checkPrice(name, site.at('model', 'budget'), catalog);
    if (draft.loop?.maxUsd !== undefined) await checkPrice(name, site.at('loop', 'maxUsd'), catalog);
  }
}

/** A limit on cost would never be reached by calls whose cost is unknown. */
async function checkPrice(name: string, site: Site, { folder, environment }: Catalog): Promise<void> {
  const model = modelSchema.safeParse(folder.settings.draft.models?.[name]).data;
  if (!model || model.price || folder.settings.site.at('models', name).flawed) return;
  const config = compileModel(name, model, folder.dir);
  const fix = `Add price: { input, output }, in USD per million tokens, to models.${name} in belay.yaml.`;
  if (await priceIsKnown(config, environment)) return;
  const resolved = resolveHere(config.model, environment);
  const hasAddress = resolveHere(config.baseUrl, environment) !== undefined;
  if (resolved && hasAddress) site.error(`This limits cost, but the price of ${resolved} is not known.`, fix);
  else
    site.warn(
      `This limits cost, but the price of ${config.model} cannot be looked up while ${resolved ? 'its baseUrl' : 'it'} is unset.`,
      fix,
    );
}
