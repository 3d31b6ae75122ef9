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
  liveBefore,
  liveVersion,
  NO_VERSIONS,
  repeatsChange,
  restore,
  rolledBackIn,
  runningRollout,
  versionsDecider,
  type Publish,
  type Switch,
  type VersionsCommand,
  type VersionsState,
} from '@belay/core';
import { Journal, readEvents, type Executed, type Log } from '@belay/journal';
import { LRUCache } from 'lru-cache';

export type Publishing = Pick<Publish, 'folder' | 'traffic' | 'force'>;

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
    { folder, traffic, force }: Publishing = {},
  ): Promise<Published['definitions'][number]> {
    const recompiledFrom = folder && (await this.#recompiledFrom(definition));
    const { state, changed } = await this.#journal.execute(definitionStream(definition.name), {
      type: 'publish',
      definition,
      by,
      folder,
      recompiledFrom,
      traffic,
      force,
    });
    const version = runningRollout(state)?.version ?? liveVersion(state) ?? state.versions.length;
    return { name: definition.name, version, changed, ...candidateIn(state) };
  }

  /** A rolled-back version whose changes `wanted` holds, unless a version in service holds them too. */
  async broughtBackBy(wanted: Definition): Promise<number | undefined> {
    const state = await this.versions(wanted.name);
    const read = async (version: number): Promise<Definition> =>
      (await this.version(wanted.name, version)).definition;
    const inService = [liveVersion(state), runningRollout(state)?.version].filter((it) => it !== undefined);
    for (const version of rolledBackIn(state).toReversed()) {
      const before = liveBefore({ ...state, liveFrom: 1 }, version);
      if (before === undefined) continue;
      const [base, changed] = await Promise.all([read(before), read(version)]);
      const repeats = (it: Definition): boolean => repeatsChange(it, base, changed);
      if (repeats(wanted) && !(await Promise.all(inService.map(read))).some(repeats)) return version;
    }
    return undefined;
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
