import { runEnded, TOPICS } from '@belay/contracts';
import { LRUCache } from 'lru-cache';
import type { Platform } from './platform.ts';

/** Stops model calls and tools whose run has ended, or whose process is closing. */
export class RunAborts {
  readonly #inHand = new Map<string, Set<AbortController>>();
  readonly #ended = new LRUCache<string, true>({ max: 4096 });

  constructor({ bus, closing }: Platform) {
    bus.listen(TOPICS.abort, (data) => {
      const runId = runEnded.safeParse(data).data?.runId ?? '';
      this.#ended.set(runId, true);
      for (const controller of this.#inHand.get(runId) ?? []) controller.abort(new Error('The run ended.'));
    });
    closing.addEventListener('abort', () => {
      const all = [...this.#inHand.values()].flatMap((controllers) => [...controllers]);
      for (const controller of all) controller.abort(new Error('The worker shut down.'));
    });
  }

  /** Whether this run is among the last that were said to have been cut short. */
  heardOf(runId: string): boolean {
    return this.#ended.has(runId);
  }

  /** Call this before asking whether the work is still due, so that an abort that comes in between is not missed. */
  async during<T>(runId: string, work: (controller: AbortController) => Promise<T>): Promise<T> {
    const controller = new AbortController();
    const controllers = this.#inHand.get(runId) ?? new Set();
    this.#inHand.set(runId, controllers.add(controller));
    try {
      return await work(controller);
    } finally {
      controllers.delete(controller);
      if (controllers.size === 0) this.#inHand.delete(runId);
    }
  }
}
