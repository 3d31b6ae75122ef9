import { isWithin, type Definition, type Within } from '@belay/contracts';
import { hasSharedPlaceholder, type Masker } from '@belay/policy';
import type { WakeupIndex } from '@belay/projections';
import type { Catalog } from '../definitions/catalog.ts';
import type { Names } from '../store/names.ts';

/** The masks of the published definitions, for data that names none of them. */
export class Masks {
  readonly #catalog: Catalog;
  readonly #index: WakeupIndex;
  readonly #names: Names;
  /** By definition: a masker for each list of masks that its versions up to `through` have had. */
  readonly #known = new Map<string, { through: number; maskers: ReadonlyMap<string, Masker> }>();

  constructor(catalog: Catalog, index: WakeupIndex, names: Names) {
    this.#catalog = catalog;
    this.#index = index;
    this.#names = names;
  }

  /** A signal is stored once for all who may wait for it, so each of their masks applies. */
  async ofEvent(event: string, within: Within): Promise<Masker[]> {
    const maskers: Masker[] = [];
    for (const { name, version } of await this.#index.latestVersions()) {
      const { definition } = await this.#catalog.version(name, version);
      if (isWithin(within, name) && waitsFor(definition, event)) maskers.push(this.#names.masker(definition));
    }
    return maskers;
  }

  /** One for each list of masks that some version has had, the empty one included. */
  async ofEveryVersion(name: string): Promise<Masker[]> {
    const [last, known] = [await this.#catalog.lastVersion(name), this.#known.get(name)];
    const maskers = new Map(known?.maskers);
    for (let version = (known?.through ?? 0) + 1; version <= last; version++) {
      const { definition } = await this.#catalog.version(name, version);
      maskers.set(JSON.stringify(definition.privacy?.mask ?? []), this.#names.masker(definition));
    }
    this.#known.set(name, { through: last, maskers });
    return [...maskers.values()];
  }

  /** `value`, and each form in which some version would have stored it, less those that other values share. */
  async formsOf(value: string, label = ''): Promise<string[]> {
    const forms = new Set<string>();
    for (const { name } of await this.#index.everyLastVersion())
      for (const masker of await this.ofEveryVersion(name)) forms.add(masker.text(value, label));
    return [value, ...[...forms].filter((form) => form !== value && !hasSharedPlaceholder(form))];
  }
}

function waitsFor({ tools }: Definition, event: string): boolean {
  return tools.some(({ connection }) => connection.kind === 'wait' && connection.signal?.event === event);
}
