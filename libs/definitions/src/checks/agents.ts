import { priceIsKnown } from '@belay/models';
import { compileModel } from '../compile.ts';
import type { WrittenAgent } from '../folder.ts';
import type { Site } from '../report.ts';
import { modelSchema } from '../schemas/settings.ts';
import { type Catalog, indexByName } from './catalog.ts';
import { resolveHere } from './connection.ts';
import { checkGrants } from './grants.ts';
import { checkTimeZone } from './time-zone.ts';

export async function checkAgents(catalog: Catalog): Promise<void> {
  indexByName(catalog.folder.agents, 'agent');
  for (const agent of catalog.folder.agents) {
    checkTimeZone(agent.draft.timezone, agent.site.at('timezone'));
    await checkModelChoice(agent, catalog);
    checkGrants(agent, catalog);
  }
}

async function checkModelChoice({ draft, site }: WrittenAgent, catalog: Catalog): Promise<void> {
  const choice = typeof draft.model === 'string' ? { use: draft.model } : (draft.model ?? {});
  const useSite = typeof draft.model === 'object' ? site.at('model', 'use') : site.at('model');
  catalog.checkSetting('budget', choice.budget, site.at('model', 'budget'));
  if (useSite.flawed || (site.flawed && Object.keys(draft).length === 0)) return;
  const name = choice.use ?? 'default';
  catalog.checkSetting('model', name, useSite);
  if (choice.budget !== undefined) await checkPrice(name, site.at('model', 'budget'), catalog);
  if (draft.loop?.maxUsd !== undefined) await checkPrice(name, site.at('loop', 'maxUsd'), catalog);
}

/** A limit on cost would never be reached by calls whose cost is unknown. */
async function checkPrice(name: string, site: Site, { folder, environment }: Catalog): Promise<void> {
  const model = modelSchema.safeParse(folder.settings.draft.models?.[name]).data;
  if (!model || model.price || folder.settings.site.at('models', name).flawed) return;
  const config = compileModel(name, model, folder.dir);
  const fix = `Add price: { input, output }, in USD per million tokens, to models.${name} in belay.yaml.`;
  if (await priceIsKnown(config, environment)) return;
  const resolved = resolveHere(config.model, environment);
  if (resolved) site.error(`This limits cost, but the price of ${resolved} is not known.`, fix);
  else
    site.warn(
      `This limits cost, but the price of ${config.model} cannot be looked up while it is unset.`,
      fix,
    );
}
