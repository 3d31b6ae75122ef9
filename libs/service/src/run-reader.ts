import type { Announcement, DefinitionVersion, Task } from '@belay/contracts';
import { awaitedTask, foldRun, isOver, type RunSources, type RunState } from '@belay/core';
import { LRUCache } from 'lru-cache';
import { asWorker, type AskOptions, type LedgerClient } from './ledger-client.ts';

interface Folded {
  readonly state: RunState;
  readonly seq: number;
  readonly bytes: number;
}

const MIB = 1024 * 1024;

/** A worker's view of runs: it folds the same events as the ledger, and fetches only those that it lacks. */
export class RunReader {
  readonly #ledger: LedgerClient;
  readonly #runs = new LRUCache<string, Folded>({
    max: 4096,
    maxSize: 32 * MIB,
    sizeCalculation: ({ bytes }) => bytes,
  });
  readonly #definitions = new LRUCache<string, DefinitionVersion>({ max: 256 });

  constructor(ledger: LedgerClient) {
    this.#ledger = ledger;
  }

  /** The run, unless it no longer waits for this work. */
  async awaiting(work: Announcement & Task): Promise<RunState | undefined> {
    const state = await this.#read(work.runId, work.again, asWorker(work));
    return awaitedTask(state, work.id) ? state : undefined;
  }

  /** A run that is known to have ended. */
  async ended(runId: string, options: AskOptions): Promise<RunState> {
    const cached = this.#runs.get(runId)?.state;
    return cached && isOver(cached) ? cached : this.#read(runId, true, options);
  }

  async definition(name: string, version: number, options: AskOptions): Promise<DefinitionVersion> {
    const key = `${name} ${version}`;
    const cached = this.#definitions.get(key);
    if (cached) return cached;
    const fetched = await this.#ledger.ask('read_definition', { name, version }, options);
    // Keep the first of several fetched at once, since compiled schemas are cached by identity.
    const pinned = this.#definitions.get(key) ?? fetched;
    this.#definitions.set(key, pinned);
    return pinned;
  }

  forget(runId: string): void {
    this.#runs.delete(runId);
  }

  async #read(runId: string, fresh: boolean, options: AskOptions): Promise<RunState> {
    const sources: RunSources = {
      definition: (name, version) => this.definition(name, version, options),
      content: (hash) => this.#ledger.ask('read_content', { runId, hash }, options),
    };
    let { state, seq = -1, bytes = 1 }: Partial<Folded> = this.#runs.get(runId) ?? {};
    for (let more = true; more;) {
      // Only the ledger that announced the work is sure to have it in its cache.
      const request = { runId, from: seq + 1, cachedBy: fresh ? undefined : options.prefer };
      const { events, lastSeq, streamBytes } = await this.#ledger.ask('read_events', request, options);
      bytes = streamBytes;
      state = await foldRun(state, events, sources);
      seq += events.length;
      more = seq < lastSeq && events.length > 0;
    }
    if (state === undefined) throw new Error(`Run ${runId} has no events.`);
    if (seq > (this.#runs.peek(runId)?.seq ?? -1)) this.#runs.set(runId, { state, seq, bytes });
    return state;
  }
}
