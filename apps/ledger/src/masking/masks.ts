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

  /** `value`, and each form in which some version would have stored it, less those that other values share. */
  async formsOf(value: string, label = ''): Promise<string[]> {
    // No list has the retired definitions, and an address is what is most often masked in a key.
    const forms = new Set([this.#names.masker({ privacy: { mask: ['email'] } }).text(value)]);
    for (const { name, version: latest } of await this.#index.latestVersions()) {
      for (let version = 1; version <= latest; version++) {
        const { definition } = await this.#catalog.version(name, version);
        forms.add(this.#names.masker(definition).text(value, label));
      }
    }
    return [value, ...[...forms].filter((form) => form !== value && !hasSharedPlaceholder(form))];
  }
}

function waitsFor({ tools }: Definition, event: string): boolean {
  return tools.some(({ connection }) => connection.kind === 'wait' && connection.signal?.event === event);
}
