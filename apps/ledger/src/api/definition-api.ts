import {
  definitionName,
  refuse,
  RefusedError,
  shorten,
  type DefinitionInfo,
  type DefinitionVersion,
  type Published,
  type RequestOf,
} from '@belay/contracts';
import type { Views } from '@belay/projections';
import type { Catalog } from '../catalog.ts';
import type { Control } from '../control.ts';

const MOST_NAMES_SUGGESTED = 20;

export class DefinitionApi {
  readonly #catalog: Catalog;
  readonly #control: Control;
  readonly #views: Views;

  constructor(catalog: Catalog, control: Control, views: Views) {
    this.#catalog = catalog;
    this.#control = control;
    this.#views = views;
  }

  async publish({ bundle, actor, ifNew }: RequestOf<'publish'>): Promise<Published> {
    const { budgets, alerts } = bundle;
    await this.#control.execute({
      type: 'publish_settings',
      settings: { budgets, alerts },
      ifNew,
      by: actor.name,
    });
    return {
      definitions: await Promise.all(
        bundle.definitions.map((it) => this.#catalog.publish(it, actor.name, ifNew)),
      ),
    };
  }

  /** Retires each definition that `by` published last and that is not among `kept`. Gives their names. */
  async retireOthers(kept: readonly string[], by: string): Promise<string[]> {
    const gone = (await this.list()).filter(
      ({ name, publishedBy }) => publishedBy === by && !kept.includes(name),
    );
    await Promise.all(gone.map(({ name, version }) => this.#catalog.retire(name, version, by)));
    return gone.map(({ name }) => name);
  }

  async read({ name, version }: RequestOf<'read_definition'>): Promise<DefinitionVersion> {
    const isName = definitionName.safeParse(name).success;
    if (isName && version !== undefined) return this.#catalog.version(name, version);
    const latest = isName ? await this.#catalog.latest(name) : undefined;
    if (latest) return latest;
    const names = await this.#views.definitionNames();
    const known =
      names.length > 0
        ? `the definitions are ${names.slice(0, MOST_NAMES_SUGGESTED).join(', ')}`
        : 'none is published';
    throw new RefusedError(
      refuse('not_found', `There is no definition named ${JSON.stringify(shorten(name, 128))}; ${known}.`),
    );
  }

  async list(): Promise<DefinitionInfo[]> {
    return this.#catalog.describe(await this.#views.definitionNames());
  }
}
