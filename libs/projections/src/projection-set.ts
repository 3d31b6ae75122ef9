import { refuse, RefusedError, shorten, type ProjectionStatus, type Rebuild } from '@belay/contracts';
import type { Connection, EventStore } from '@belay/store';
import type { AnyProjection } from './custom.ts';
import { openProjectionsFile } from './file.ts';
import type { Projection } from './projection.ts';
import { Projector, type ProjectorSources } from './projector.ts';
import { Rebuilds } from './rebuilds.ts';
import { liveStatus, problemOf, statusOf } from './status.ts';
import { Upkeep } from './upkeep.ts';

export interface OpenFile {
  readonly database: Connection;
  readonly projector: Projector;
  readonly store: EventStore;
}

/** `file` is a path, or a database that is open already and has the file's schema. */
export async function openFile(
  file: string | Connection,
  sources: ProjectorSources,
  projections: readonly Projection[],
): Promise<OpenFile> {
  const onReplace = (): void =>
    sources.logger?.warn(
      { file },
      'The projections file cannot be used, so it is being rebuilt from the log.',
    );
  const database = typeof file === 'string' ? openProjectionsFile(file, onReplace) : file;
  try {
    return {
      database,
      store: sources.store,
      projector: await Projector.open(database, sources, projections),
    };
  } catch (error) {
    database.close();
    throw error;
  }
}

/** The projections in one file: their upkeep, status and rebuilds. */
export class ProjectionSet {
  protected readonly projector: Projector;
  protected readonly store: EventStore;
  readonly #database: Connection;
  readonly #builtIn: readonly string[];
  readonly #rebuilds: Rebuilds;
  readonly #upkeep: Upkeep;
  #unusedRetired = false;

  protected constructor({ database, projector, store }: OpenFile) {
    this.#database = database;
    this.projector = projector;
    this.store = store;
    this.#builtIn = projector.names;
    this.#rebuilds = new Rebuilds(projector);
    this.#upkeep = new Upkeep(projector, store);
  }

  get names(): string[] {
    return this.projector.names;
  }

  /** For a ledger at work to call often: keeps every copy near the end of the log, and clears away old ones. */
  maintain(): void {
    const { projector } = this;
    if (!this.#unusedRetired && this.knowsAll())
      this.#unusedRetired = projector.tryWrite(() => projector.retireUnused());
    this.#upkeep.keepUp();
    if (projector.copies.old().length > 0) projector.tryWrite(() => projector.copies.shrinkOld());
  }

  /** Resolves when the catching up that `maintain` has begun for Belay's own projections ends: false if it failed. */
  keptUp(): Promise<boolean> {
    return this.#upkeep.keptUp(this.#builtIn);
  }

  status(): Promise<ProjectionStatus[]> {
    return Promise.all(this.names.map((name) => statusOf(this.projector, name)));
  }

  /** Each of Belay's own projections that is stopped or far behind. A user's never makes a ledger unready. */
  async problems(): Promise<string[]> {
    const statuses = await Promise.all(this.#builtIn.map((name) => liveStatus(this.projector, name)));
    return statuses.flatMap((status) => problemOf(status) ?? []);
  }

  /** Whether a rebuild of one projection, or of all, concerns this set. */
  async covers(name: string | undefined): Promise<boolean> {
    return name === undefined || this.names.includes(name);
  }

  /** Begins to rebuild one projection, or all. */
  startRebuild(rebuildId: string, name: string | undefined): Rebuild {
    const { names } = this;
    if (name !== undefined && !names.includes(name))
      throw unknownProjection(name, `The projections are ${names.join(', ')}.`);
    return this.#rebuilds.start(rebuildId, name === undefined ? names : [name]);
  }

  readRebuild(rebuildId: string): Rebuild | undefined {
    return this.#rebuilds.read(rebuildId);
  }

  async close(): Promise<void> {
    const { projector } = this;
    await projector.close();
    if (!this.#database.open) return;
    try {
      this.beforeClosing();
      // A command that ran with no server never calls `maintain`.
      for (const copy of projector.copies.old()) projector.write(() => projector.copies.drop(copy));
    } finally {
      this.#database.close();
    }
  }

  /** Whether a copy that no projection here folds is surely unwanted. */
  protected knowsAll(): boolean {
    return true;
  }

  protected beforeClosing(): void {}

  protected use(projections: readonly AnyProjection[]): void {
    this.projector.use(projections);
    this.#unusedRetired = false;
  }
}

export function unknownProjection(name: string, hint: string): RefusedError {
  return new RefusedError(
    refuse('not_found', `There is no projection ${JSON.stringify(shorten(name, 128))} here. ${hint}`),
  );
}
