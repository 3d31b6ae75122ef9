import {
  messageOf,
  rebuildStarted,
  refuse,
  RefusedError,
  TOPICS,
  type ProjectionStatus,
  type Rebuild,
  type RequestOf,
} from '@belay/contracts';
import { unknownProjection, type ProjectionSet } from '@belay/projections';
import type { Platform } from '@belay/service';

/** The status and rebuilds of the projections that this ledger's roles keep: the lists, the wake-ups, or both. */
export class ProjectionFiles {
  readonly #platform: Platform;
  readonly #sets: readonly ProjectionSet[];

  constructor(platform: Platform, sets: readonly ProjectionSet[]) {
    this.#platform = platform;
    this.#sets = sets;
    platform.bus.listen(TOPICS.rebuild, (data) => void this.#join(data));
  }

  async status(): Promise<ProjectionStatus[]> {
    return (await Promise.all(this.#sets.map((set) => set.status()))).flat();
  }

  async problems(): Promise<string[]> {
    const found = this.#sets.map((set) => set.problems().catch((error: unknown) => [messageOf(error)]));
    return (await Promise.all(found)).flat();
  }

  async startRebuild({ name }: RequestOf<'start_rebuild'>): Promise<Rebuild> {
    const { bus, uniqueId } = this.#platform;
    const rebuildId = `${bus.id}.${uniqueId()}`;
    const begun = await this.#start(rebuildId, name);
    const names = this.#sets.flatMap((set) => set.names);
    if (begun.length === 0) throw unknownProjection(name ?? '', `The projections are ${names.join(', ')}.`);
    bus.broadcast(TOPICS.rebuild, { rebuildId, name });
    return begun.reduce(together);
  }

  async readRebuild({ rebuildId }: RequestOf<'read_rebuild'>): Promise<Rebuild> {
    const rebuilds = this.#sets.flatMap((set) => set.readRebuild(rebuildId) ?? []);
    if (rebuilds.length > 0) return rebuilds.reduce(together);
    const message = 'This ledger knows no such rebuild. One that a restart cut short goes on by itself.';
    throw new RefusedError(refuse('not_found', message));
  }

  async close(): Promise<void> {
    await Promise.all(this.#sets.map((set) => set.close()));
  }

  async #start(rebuildId: string, name: string | undefined): Promise<Rebuild[]> {
    const begun: Rebuild[] = [];
    for (const set of this.#sets) if (await set.covers(name)) begun.push(set.startRebuild(rebuildId, name));
    return begun;
  }

  /** Joins a rebuild that another ledger was asked for, since this ledger may have a projections file of its own. */
  async #join(data: unknown): Promise<void> {
    try {
      const { rebuildId, name } = rebuildStarted.parse(data);
      await this.#start(rebuildId, name);
    } catch (error) {
      this.#platform.logger.warn({}, `This ledger takes no part in a rebuild: ${messageOf(error)}`);
    }
  }
}

function together(first: Rebuild, second: Rebuild): Rebuild {
  const errors = [first, second].flatMap(({ error }) => error ?? []);
  const running = first.state === 'running' || second.state === 'running';
  return {
    rebuildId: first.rebuildId,
    projections: [...first.projections, ...second.projections],
    state: running ? 'running' : errors.length > 0 ? 'failed' : 'done',
    events: Math.min(first.events, second.events),
    total: Math.max(first.total, second.total),
    error: running || errors.length === 0 ? null : errors.join(' '),
  };
}
