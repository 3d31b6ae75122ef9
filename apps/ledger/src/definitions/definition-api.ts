import {
  definitionName,
  hashOf,
  named,
  refuse,
  RefusedError,
  shorten,
  type Bundle,
  type Definition,
  type DefinitionInfo,
  type DefinitionVersion,
  type LiveAfter,
  type Published,
  type RequestOf,
  type Retired,
} from '@belay/contracts';
import {
  agentPart,
  agentsIn,
  differingParts,
  folderMayChange,
  holdsStaleContent,
  liveVersion,
  partHashes,
  refuseComeback,
  runningRollout,
  type FolderPast,
  type Switch,
} from '@belay/core';
import type { WakeupIndex } from '@belay/projections';
import type { Catalog, Publishing } from './catalog.ts';
import type { Control } from '../control/control.ts';

const MOST_NAMES_SUGGESTED = 20;
/** The publisher that is recorded when a folder publishes by itself, at a start or after an edit. */
const FOLDER = 'definitions folder';

export interface FolderChanges {
  readonly published: Published['definitions'];
  readonly retired: string[];
  /** The labels of the parts in which the folder still differs from what is live. */
  readonly heldBack: string[];
}

export class DefinitionApi {
  readonly #catalog: Catalog;
  readonly #control: Control;
  readonly #index: WakeupIndex;

  constructor(catalog: Catalog, control: Control, index: WakeupIndex) {
    this.#catalog = catalog;
    this.#control = control;
    this.#index = index;
  }

  async publish({ bundle, actor, traffic, force }: RequestOf<'publish'>): Promise<Published> {
    // Asked of every agent first, so that a refusal leaves nothing half published.
    for (const wanted of force ? [] : bundle.definitions) {
      const version = await this.#catalog.broughtBackBy(wanted);
      if (version !== undefined) throw new RefusedError(refuseComeback(wanted.name, version));
    }
    return { definitions: await this.#publish(bundle, actor.name, { traffic, force }) };
  }

  /** Publishes and retires only what the folder may change by itself. */
  async publishFolder(bundle: Bundle, folder: FolderPast): Promise<FolderChanges> {
    const stale = await Promise.all(bundle.definitions.map((it) => this.#isStale(it, folder)));
    const definitions = bundle.definitions.filter((_, index) => !stale[index]);
    const results = await this.#publish({ ...bundle, definitions }, FOLDER, { folder });
    const wanted = partHashes(bundle);
    const retired: string[] = [];
    for (const name of agentsIn(folder.before ?? {})) {
      const part = agentPart(name);
      const last = wanted[part] === undefined ? await this.#catalog.latest(name) : undefined;
      if (last?.publishedBy !== FOLDER) continue;
      if (!folderMayChange(folder, { part, live: last.hash, wanted: undefined, isNew: false })) continue;
      const state = await this.#catalog.versions(name);
      if (runningRollout(state) || liveVersion(state) !== last.version) continue;
      await this.#catalog.retire(name, state.versions.length, FOLDER);
      retired.push(name);
    }
    const agents = await this.#catalog.describe(bundle.definitions.map(({ name }) => name));
    const live = {
      ...Object.fromEntries(agents.map(({ name, hash }) => [agentPart(name), hash])),
      ...partHashes((await this.#control.read()).settings),
    };
    for (const { name, candidate } of agents) {
      const hash = candidate && (await this.#catalog.version(name, candidate.version)).hash;
      if (hash && hash === wanted[agentPart(name)]) live[agentPart(name)] = hash;
    }
    const published = results.filter(({ changed }) => changed);
    return { published, retired, heldBack: differingParts(wanted, live) };
  }

  /** The live definitions that some folder published last, and that `bundle` lacks. */
  async leftOver(bundle: Bundle): Promise<string[]> {
    return (await this.list())
      .filter(({ name, publishedBy }) => publishedBy === FOLDER && !named(bundle.definitions, name))
      .map(({ name }) => name);
  }

  /** Retiring twice is not an error, so that the request is safe to repeat. */
  async retire({ name, actor }: RequestOf<'retire_definition'>): Promise<Retired> {
    const version = definitionName.safeParse(name).success ? await this.#catalog.lastVersion(name) : 0;
    if (version === 0) throw await this.#unknown(name);
    await this.#catalog.retire(name, version, actor.name);
    return { name, version };
  }

  async switchVersion(command: Switch): Promise<LiveAfter> {
    const { name } = command;
    const { version: before } = await this.read({ name });
    return { name, version: liveVersion((await this.#catalog.switchVersion(command)).state) ?? before };
  }

  async read({ name, version }: RequestOf<'read_definition'>): Promise<DefinitionVersion> {
    const isName = definitionName.safeParse(name).success;
    if (isName && version !== undefined) return this.#catalog.version(name, version);
    const latest = isName ? await this.#catalog.latest(name) : undefined;
    if (latest) return latest;
    throw await this.#unknown(name);
  }

  async list(): Promise<DefinitionInfo[]> {
    return this.#catalog.describe(await this.#index.definitionNames());
  }

  async #publish(bundle: Bundle, by: string, how: Publishing): Promise<Published['definitions']> {
    const { definitions, ...settings } = bundle;
    await this.#control.execute({ type: 'publish_settings', settings, folder: how.folder, by });
    return Promise.all(definitions.map((it) => this.#catalog.publish(it, by, how)));
  }

  async #isStale(wanted: Definition, folder: FolderPast): Promise<boolean> {
    const live = await this.#catalog.latest(wanted.name);
    if (live?.hash === hashOf(wanted)) return false;
    const marks = (await this.#catalog.versions(wanted.name)).versions.toReversed();
    const versions: Definition[] = [];
    for (let version = marks.length; version > 0; version--)
      versions.push((await this.#catalog.version(wanted.name, version)).definition);
    const isOut = (index: number): boolean => Boolean(marks[index]?.rolledBack ?? marks[index]?.unproven);
    return holdsStaleContent(wanted, live?.definition, versions, folder, isOut);
  }

  async #unknown(name: string): Promise<RefusedError> {
    const names = await this.#index.definitionNames();
    const known =
      names.length > 0
        ? `the definitions are ${names.slice(0, MOST_NAMES_SUGGESTED).join(', ')}`
        : 'none is published';
    return new RefusedError(
      refuse('not_found', `There is no definition named ${JSON.stringify(shorten(name, 128))}; ${known}.`),
    );
  }
}
