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
  partHashes,
  type FolderPast,
} from '@belay/core';
import type { WakeupIndex } from '@belay/projections';
import type { Catalog } from './catalog.ts';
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

  async publish({ bundle, actor }: RequestOf<'publish'>): Promise<Published> {
    return { definitions: await this.#publish(bundle, actor.name) };
  }

  /** Publishes and retires only what the folder may change by itself. */
  async publishFolder(bundle: Bundle, folder: FolderPast): Promise<FolderChanges> {
    const stale = await Promise.all(bundle.definitions.map((it) => this.#isStale(it, folder)));
    const definitions = bundle.definitions.filter((_, index) => !stale[index]);
    const results = await this.#publish({ ...bundle, definitions }, FOLDER, folder);
    const wanted = partHashes(bundle);
    const retired: string[] = [];
    for (const name of agentsIn(folder.before ?? {})) {
      const part = agentPart(name);
      const last = wanted[part] === undefined ? await this.#catalog.latest(name) : undefined;
      if (last?.publishedBy !== FOLDER) continue;
      if (!folderMayChange(folder, { part, live: last.hash, wanted: undefined, isNew: false })) continue;
      await this.#catalog.retire(name, last.version, FOLDER);
      retired.push(name);
    }
    const agents = await this.#catalog.describe(bundle.definitions.map(({ name }) => name));
    const live = {
      ...Object.fromEntries(agents.map(({ name, hash }) => [agentPart(name), hash])),
      ...partHashes((await this.#control.read()).settings),
    };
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

  async #publish(bundle: Bundle, by: string, folder?: FolderPast): Promise<Published['definitions']> {
    const { definitions, ...settings } = bundle;
    await this.#control.execute({ type: 'publish_settings', settings, folder, by });
    return Promise.all(definitions.map((it) => this.#catalog.publish(it, by, folder)));
  }

  async #isStale(wanted: Definition, folder: FolderPast): Promise<boolean> {
    const live = await this.#catalog.latest(wanted.name);
    if (live?.hash === hashOf(wanted)) return false;
    const versions: Definition[] = [];
    for (let version = await this.#catalog.lastVersion(wanted.name); version > 0; version--)
      versions.push((await this.#catalog.version(wanted.name, version)).definition);
    return holdsStaleContent(wanted, live?.definition, versions, folder);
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
