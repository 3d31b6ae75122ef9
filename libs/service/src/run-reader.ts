import type { Announcement, DefinitionVersion, RunEvent, Task } from '@belay/contracts';
import { awaitedTask, foldRun, isOver, type RunSources, type RunState } from '@belay/core';
import { LRUCache } from 'lru-cache';
import { asWorker, type AskOptions, type LedgerClient } from './ledger-client.ts';

interface Folded {
  readonly state: RunState;
  readonly seq: number;
  readonly bytes: number;
}

/** A ledger in the same process, which spares its workers folding what it has just folded. */
export interface Neighbour {
  readonly id: string;
  folded(runId: string, basis: string | undefined): RunState | undefined;
}

const MIB = 1024 * 1024;

/** A worker's view of runs: it folds the same events as the ledger, and fetches only those that it lacks. */
export class RunReader {
  readonly #ledger: LedgerClient;
  readonly #neighbour: Neighbour | undefined;
  readonly #runs = new LRUCache<string, Folded>({
    max: 4096,
    maxSize: 32 * MIB,
    sizeCalculation: ({ bytes }) => bytes,
  });
  readonly #definitions = new LRUCache<string, DefinitionVersion>({ max: 256 });

  constructor(ledger: LedgerClient, neighbour?: Neighbour) {
    this.#ledger = ledger;
    this.#neighbour = neighbour;
  }

  /** The run, unless it no longer waits for this work. */
  async awaiting(work: Announcement & Task): Promise<RunState | undefined> {
    const near = !work.again && work.ledger === this.#neighbour?.id ? this.#neighbour : undefined;
    const state =
      near?.folded(work.runId, work.basis) ?? (await this.#read(work.runId, work, asWorker(work)));
    return awaitedTask(state, work.id) ? state : undefined;
  }

  /** A run that is known to have ended. */
  async ended(runId: string, options: AskOptions): Promise<RunState> {
    const cached = this.#runs.get(runId)?.state;
    return cached && isOver(cached) ? cached : this.#read(runId, { again: true }, options);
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

  async #read(
    runId: string,
    { again, basis }: Pick<Announcement, 'again' | 'basis'>,
    options: AskOptions,
  ): Promise<RunState> {
    const sources: RunSources = {
      definition: (name, version) => this.definition(name, version, options),
      content: (hash) => this.#ledger.ask('read_content', { runId, hash }, options),
    };
    let { state, seq = -1, bytes = 1 }: Partial<Folded> = this.#runs.get(runId) ?? {};
    let unstored: RunEvent[] = [];
    for (let more = true; more;) {
      // Only the ledger that announced the work is sure to have it in its cache.
      const request = { runId, from: seq + 1, basis, cachedBy: again ? undefined : options.prefer };
      const page = await this.#ledger.ask('read_events', request, options);
      const { lastSeq, storedSeq = lastSeq } = page;
      const stored = page.events.filter((event) => event.seq <= storedSeq);
      unstored = page.events.slice(stored.length);
      bytes = page.streamBytes;
      state = await foldRun(state, stored, sources);
      seq += stored.length;
      more = seq + unstored.length < lastSeq && stored.length > 0;
    }
    if (state === undefined) throw new Error(`Run ${runId} has no events.`);
    if (seq > (this.#runs.peek(runId)?.seq ?? -1)) this.#runs.set(runId, { state, seq, bytes });
    // These are never kept, since the stream may yet go another way.
    return (await foldRun(state, unstored, sources)) ?? state;
  }
}
