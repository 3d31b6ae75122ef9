import {
  definition as definitionSchema,
  definitionEvent,
  refuse,
  RefusedError,
  type Definition,
  type DefinitionEvent,
  type DefinitionInfo,
  type DefinitionVersion,
  type Published,
} from '@belay/contracts';
import { decideVersions, definitionStream, evolveVersions, restore, type VersionsState } from '@belay/core';
import { LRUCache } from 'lru-cache';
import { Journal, type Log } from './log/journal.ts';
import { readEvents } from './log/stream-io.ts';

/** The published versions of every Definition. */
export class Catalog {
  readonly #log: Log;
  readonly #journal: Journal<VersionsState, DefinitionEvent>;
  readonly #versions = new LRUCache<string, DefinitionVersion>({ max: 256 });

  constructor(log: Log) {
    this.#log = log;
    this.#journal = new Journal<VersionsState, DefinitionEvent>(log, {
      schema: definitionEvent,
      initial: [],
      fold: (state, events) => events.reduce(evolveVersions, state),
    });
  }

  async publish(
    definition: Definition,
    by: string,
    ifNew: boolean,
  ): Promise<Published['definitions'][number]> {
    const { state, changed } = await this.#journal.execute(definitionStream(definition.name), (versions) => ({
      events: decideVersions(versions, { definition, by, ifNew }),
    }));
    return { name: definition.name, version: state.length, changed };
  }

  /** Always asks the store, so that a version published through any ledger governs the very next run. */
  async latest(name: string): Promise<DefinitionVersion | undefined> {
    const { state } = await this.#journal.load(definitionStream(name));
    return state.length === 0 ? undefined : this.version(name, state.length);
  }

  async version(name: string, version: number): Promise<DefinitionVersion> {
    const key = `${name} ${version}`;
    const pinned = this.#versions.get(key) ?? (await this.#read(name, version));
    this.#versions.set(key, pinned);
    return pinned;
  }

  async describe(names: readonly string[]): Promise<DefinitionInfo[]> {
    const versions = await Promise.all(names.map((name) => this.latest(name)));
    return versions
      .filter((pinned) => pinned !== undefined)
      .map(({ definition: { name, description }, ...published }) => ({ name, description, ...published }));
  }

  async #read(name: string, version: number): Promise<DefinitionVersion> {
    const { store, contents } = this.#log;
    const page = { stream: definitionStream(name), from: version - 1, limit: 1 };
    const [stored] = version >= 1 ? (await readEvents(store, definitionEvent, page)).events : [];
    if (stored === undefined)
      throw new RefusedError(refuse('not_found', `There is no version ${version} of ${name}.`));
    const { content, definitionHash, at, by } = await restore(stored, (hash) => contents.get(hash));
    return {
      version,
      hash: definitionHash,
      publishedAt: at,
      publishedBy: by,
      definition: definitionSchema.parse(content),
    };
  }
}
