import { setImmediate as endOfTick } from 'node:timers/promises';
import type { Append, AppendResult } from './commit.ts';
import { StoreUnavailableError } from './event-store.ts';

type Commit = (group: readonly Append[]) => Promise<readonly AppendResult[]>;

interface Waiting {
  readonly append: Append;
  readonly bytes: number;
  readonly resolve: (result: AppendResult) => void;
  readonly reject: (error: unknown) => void;
}

/** Keeps one transaction, and so the time that other processes wait for the lock, short. */
const GROUP_BYTES = 8 * 1024 * 1024;
/** Roughly what a record costs beyond its text, so that a flood of tiny ones is bounded too. */
const RECORD_OVERHEAD_BYTES = 256;

/** Group commit: the appends that arrive in one tick, or during one sync, share the next sync. */
export class AppendQueue {
  readonly #commit: Commit;
  readonly #maxPendingBytes: number;
  readonly #waiting: Waiting[] = [];
  #pendingBytes = 0;
  #draining: Promise<void> | undefined;

  constructor(commit: Commit, maxPendingBytes: number) {
    this.#commit = commit;
    this.#maxPendingBytes = maxPendingBytes;
  }

  add(append: Append): Promise<AppendResult> {
    const bytes = append[2].reduce((sum, row) => sum + row[2].length + RECORD_OVERHEAD_BYTES, 0);
    // An empty queue takes any size: a refusal there could never be cured by trying again.
    if (this.#pendingBytes > 0 && this.#pendingBytes + bytes > this.#maxPendingBytes) {
      return Promise.reject(new StoreUnavailableError('Too many appends are waiting for the disk.'));
    }
    this.#pendingBytes += bytes;
    return new Promise((resolve, reject) => {
      this.#waiting.push({ append, bytes, resolve, reject });
      this.#draining ??= this.#drain();
    });
  }

  /** Resolves once every append has its answer. */
  async drained(): Promise<void> {
    await this.#draining;
  }

  async #drain(): Promise<void> {
    await endOfTick();
    while (this.#waiting.length > 0) {
      const { group, bytes } = this.#takeGroup();
      try {
        const results = await this.#commit(group.map(({ append }) => append));
        for (const [index, result] of results.entries()) group[index]?.resolve(result);
      } catch (error) {
        for (const { reject } of group) reject(error);
      }
      this.#pendingBytes -= bytes;
    }
    this.#draining = undefined;
  }

  #takeGroup(): { group: Waiting[]; bytes: number } {
    let count = 0;
    let bytes = 0;
    for (const waiting of this.#waiting) {
      if (count > 0 && bytes + waiting.bytes > GROUP_BYTES) break;
      count += 1;
      bytes += waiting.bytes;
    }
    return { group: this.#waiting.splice(0, count), bytes };
  }
}
