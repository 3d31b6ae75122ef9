import {
  definition as definitionSchema,
  definitionEvent,
  definitionName,
  refuse,
  RefusedError,
  type Definition,
  type DefinitionEvent,
  type DefinitionInfo,
  type DefinitionVersion,
  type Published,
} from '@belay/contracts';
import {
  definitionStream,
  isRecompiled,
  liveVersion,
  NO_VERSIONS,
  restore,
  runningRollout,
  versionsDecider,
  type FolderPast,
  type Switch,
  type VersionsCommand,
  type VersionsState,
} from '@belay/core';
import { Journal, readEvents, type Executed, type Log } from '@belay/journal';
import { LRUCache } from 'lru-cache';

/** The published versions of every Definition. */
export class Catalog {
  readonly #log: Log;
  readonly #journal: Journal<VersionsState, VersionsCommand, DefinitionEvent>;
  readonly #versions = new LRUCache<string, DefinitionVersion>({ max: 256 });

  constructor(log: Log) {
    this.#log = log;
    this.#journal = new Journal(log, versionsDecider);
  }

  /** `folder` is given when a folder publishes by itself. Content that would undo a later change is then ignored. */
  async publish(
    definition: Definition,
    by: string,
    { folder, traffic }: { folder?: FolderPast; traffic?: number | undefined } = {},
  ): Promise<Published['definitions'][number]> {
    const recompiledFrom = folder && (await this.#recompiledFrom(definition));
    const { state, changed } = await this.#journal.execute(definitionStream(definition.name), {
      type: 'publish',
      definition,
      by,
      folder,
      recompiledFrom,
      traffic,
    });
    const version = runningRollout(state)?.version ?? liveVersion(state) ?? state.versions.length;
    return { name: definition.name, version, changed, ...candidateIn(state) };
  }

  switchVersion(command: Switch): Promise<Executed<VersionsState>> {
    return this.#journal.execute(definitionStream(command.name), command);
  }

  /** Always asks the store, so that a change made through any ledger governs the very next run. */
  async versions(name: string): Promise<VersionsState> {
    if (!definitionName.safeParse(name).success) return NO_VERSIONS;
    return (await this.#journal.load(definitionStream(name))).state;
  }

  /** As this ledger last saw them. Another ledger may have changed them since. */
  async versionsSeen(name: string): Promise<VersionsState> {
    return (await this.#journal.cached(definitionStream(name))).state;
  }

  /** The number of the last version, even if it is retired. 0 if there is none. */
  async lastVersion(name: string): Promise<number> {
    return (await this.#journal.load(definitionStream(name))).state.versions.length;
  }

  async retire(name: string, version: number, by: string): Promise<void> {
    await this.#journal.execute(definitionStream(name), { type: 'retire', name, version, by });
  }

  /** The live version. A candidate is not that until it is promoted. */
  async latest(name: string): Promise<DefinitionVersion | undefined> {
    const version = liveVersion(await this.versions(name));
    return version === undefined ? undefined : this.version(name, version);
  }

  async version(name: string, version: number): Promise<DefinitionVersion> {
    const key = `${name} ${version}`;
    const pinned = this.#versions.get(key) ?? (await this.#read(name, version));
    this.#versions.set(key, pinned);
    return pinned;
  }

  async describe(names: readonly string[]): Promise<DefinitionInfo[]> {
    const described = names.map(async (name) => {
      const state = await this.versions(name);
      const version = liveVersion(state);
      if (version === undefined) return [];
      const { definition, ...published } = await this.version(name, version);
      return { name, description: definition.description, ...published, ...candidateIn(state) };
    });
    return (await Promise.all(described)).flat();
  }

  async #recompiledFrom(definition: Definition): Promise<number | undefined> {
    const { name } = definition;
    for (let version = await this.lastVersion(name); version > 0; version--) {
      if (isRecompiled((await this.version(name, version)).definition, definition)) return version;
    }
    return undefined;
  }

  async #read(name: string, version: number): Promise<DefinitionVersion> {
    const { store, contents } = this.#log;
    const stream = definitionStream(name);
    const from = (await this.#journal.load(stream)).state.versions[version - 1]?.seq;
    const [stored] =
      from === undefined ? [] : (await readEvents(store, definitionEvent, { stream, from, limit: 1 })).events;
    if (stored?.type !== 'definition_published')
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

function candidateIn(state: VersionsState): Pick<DefinitionInfo, 'candidate'> {
  const running = runningRollout(state);
  return running ? { candidate: { version: running.version, traffic: running.traffic } } : {};
}
