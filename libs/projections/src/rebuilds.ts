import { messageOf, type Rebuild } from '@belay/contracts';
import { LRUCache } from 'lru-cache';
import type { Projector } from './projector.ts';

interface Job {
  readonly names: readonly string[];
  ending?: Rebuild;
}

const REBUILDS_REMEMBERED = 100;

/** The rebuilds that this process was told of. The work itself is recorded in the file, and outlives the process. */
export class Rebuilds {
  readonly #projector: Projector;
  readonly #jobs = new LRUCache<string, Job>({ max: REBUILDS_REMEMBERED });

  constructor(projector: Projector) {
    this.#projector = projector;
  }

  /** Safe to repeat with the same id. With another, a rebuild that is under way starts over, and both end together. */
  start(rebuildId: string, names: readonly string[]): Rebuild {
    const known = this.read(rebuildId);
    if (known) return known;
    const projector = this.#projector;
    // Together, so that the new copies stand at one position and share every page.
    projector.write(() => {
      for (const name of names) projector.startOver(name, rebuildId);
    });
    const job: Job = { names };
    this.#jobs.set(rebuildId, job);
    const begun = this.#progress(rebuildId, names);
    void Promise.allSettled(names.map((name) => this.#finish(name))).then((results) => {
      const errors = results.flatMap((result) =>
        result.status === 'rejected' ? messageOf(result.reason) : [],
      );
      const counts = results.flatMap((result) => (result.status === 'fulfilled' ? result.value : []));
      const events = counts.length > 0 ? Math.min(...counts) : 0;
      const error = errors.length > 0 ? [...new Set(errors)].join(' ') : null;
      job.ending = { ...begun, state: error === null ? 'done' : 'failed', events, total: events, error };
    });
    return begun;
  }

  read(rebuildId: string): Rebuild | undefined {
    const job = this.#jobs.get(rebuildId);
    return job && (job.ending ?? this.#progress(rebuildId, job.names));
  }

  #progress(rebuildId: string, names: readonly string[]): Rebuild {
    const projector = this.#projector;
    const events = Math.min(...names.map((name) => (projector.next(name) ?? projector.live(name)).events));
    const total = Math.max(events, projector.logLength, ...names.map((name) => projector.live(name).events));
    return { rebuildId, projections: [...names], state: 'running', events, total, error: null };
  }

  /** Gives the number of events that the new copy has passed. */
  async #finish(name: string): Promise<number> {
    const projector = this.#projector;
    // It goes round again only if a later rebuild has taken this one's place.
    for (;;) {
      if (await projector.follow(projector.next(name) ?? projector.live(name)))
        return projector.live(name).events;
    }
  }
}
