import {
  messageOf,
  rebuildStarted,
  refuse,
  RefusedError,
  shorten,
  TOPICS,
  type ProjectionEntry,
  type Rebuild,
  type RequestOf,
} from '@belay/contracts';
import type { Views } from '@belay/projections';
import type { Platform } from '@belay/service';

/** Rebuilds, and the entries of users' projections. */
export class ProjectionApi {
  readonly #platform: Platform;
  readonly #views: Views;

  constructor(platform: Platform, views: Views) {
    this.#platform = platform;
    this.#views = views;
    platform.bus.listen(TOPICS.rebuild, (data) => void this.#join(data));
  }

  async startRebuild({ name }: RequestOf<'start_rebuild'>): Promise<Rebuild> {
    const { bus, uniqueId } = this.#platform;
    const rebuildId = `${bus.id}.${uniqueId()}`;
    await this.#views.defined();
    const begun = this.#views.startRebuild(rebuildId, name);
    bus.broadcast(TOPICS.rebuild, { rebuildId, name });
    return begun;
  }

  async readRebuild({ rebuildId }: RequestOf<'read_rebuild'>): Promise<Rebuild> {
    const rebuild = this.#views.readRebuild(rebuildId);
    if (rebuild) return rebuild;
    const message = 'This ledger knows no such rebuild. One that a restart cut short goes on by itself.';
    throw new RefusedError(refuse('not_found', message));
  }

  async entry({ name, key }: RequestOf<'read_entry'>): Promise<ProjectionEntry> {
    const entry = await this.#views.entry(name, key);
    if (entry) return entry;
    throw new RefusedError(
      refuse('not_found', `The projection ${name} has no entry ${JSON.stringify(shorten(key, 64))}.`),
    );
  }

  /** Another ledger was asked, and this one may have a projections file of its own. */
  async #join(data: unknown): Promise<void> {
    try {
      const { rebuildId, name } = rebuildStarted.parse(data);
      await this.#views.defined();
      this.#views.startRebuild(rebuildId, name);
    } catch (error) {
      this.#platform.logger.warn({}, `This ledger takes no part in a rebuild: ${messageOf(error)}`);
    }
  }
}
