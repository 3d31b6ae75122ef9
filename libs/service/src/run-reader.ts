import {
  RefusedError,
  type Announcement,
  type Clock,
  type DefinitionVersion,
  type Task,
} from '@belay/contracts';
import { awaitedTask, foldRun, isOver, type RunSources, type RunState } from '@belay/core';
import { LRUCache } from 'lru-cache';
import { asWorker, type AskOptions, type LedgerClient } from './ledger-client.ts';

interface Folded {
  readonly state: RunState;
  readonly seq: number;
  readonly bytes: number;
}

type Page = NonNullable<Announcement['tail']>;

/** A ledger in the same process, which spares its workers folding what it has just folded. */
export interface Neighbour {
  readonly id: string;
  folded(runId: string): Promise<RunState>;
}

const MIB = 1024 * 1024;
/** Work that has waited longer may be for a run that was cancelled or halted meanwhile, so the ledger is asked. */
const FRESH_FOR_MS = 500;

/** A worker's view of runs: it folds the same events as the ledger, and fetches only those that it lacks. */
export class RunReader {
  readonly #ledger: LedgerClient;
  readonly #clock: Clock;
  readonly #neighbour: Neighbour | undefined;
  readonly #runs = new LRUCache<string, Folded>({
    max: 4096,
    maxSize: 32 * MIB,
    sizeCalculation: ({ bytes }) => bytes,
  });
  readonly #definitions = new LRUCache<string, DefinitionVersion>({ max: 256 });

  constructor(ledger: LedgerClient, clock: Clock, neighbour?: Neighbour) {
    this.#clock = clock;
    this.#ledger = ledger;
    this.#neighbour = neighbour;
  }

  /** The run, unless it no longer waits for this work. */
  async awaiting(work: Announcement & Task): Promise<RunState | undefined> {
    const fromStore = work.again || work.owner !== undefined;
    const state =
      (await this.#withoutAsking(work)) ?? (await this.#read(work.runId, fromStore, asWorker(work)));
    return awaitedTask(state, work.id) ? state : undefined;
  }

  /** The run as the ledger that announced its last work has it. */
  latest(work: Pick<Announcement, 'runId' | 'ledger' | 'owner'>, options: AskOptions): Promise<RunState> {
    if (work.ledger === this.#neighbour?.id) return this.#neighbour.folded(work.runId);
    return this.#read(work.runId, work.owner !== undefined, options);
  }

  /** A run that is known to have ended. */
  async ended(runId: string, options: AskOptions): Promise<RunState> {
    const cached = this.#runs.get(runId)?.state;
    return cached && isOver(cached) ? cached : this.#read(runId, true, options);
  }

  /** Reads runs with all that has been stored of them. One that has not started is undefined. */
  fromStore(options: AskOptions): { read(runId: string): Promise<RunState | undefined> } {
    const unlessMissing = (error: unknown): undefined => {
      if (!(error instanceof RefusedError) || error.refusal.code !== 'not_found') throw error;
    };
    return { read: (runId) => this.#read(runId, true, options).catch(unlessMissing) };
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

  /** The neighbour's fold, or that of the work's own events if they are fresh and join those that are known here. */
  async #withoutAsking(work: Announcement): Promise<RunState | undefined> {
    const { runId, tail } = work;
    if (work.again) return undefined;
    if (work.ledger === this.#neighbour?.id) return this.#neighbour.folded(runId);
    const [first, last] = [tail?.events[0], tail?.events.at(-1)];
    if (!tail || !first || !last) return undefined;
    const known = this.#runs.get(runId);
    const isFresh = Math.abs(this.#clock.now() - Date.parse(last.at)) <= FRESH_FOR_MS;
    if (!isFresh || first.seq > (known?.seq ?? -1) + 1) return undefined;
    return (await this.#fold(runId, known, tail, asWorker(work))).state;
  }

  async #read(runId: string, fromStore: boolean, options: AskOptions): Promise<RunState> {
    // Only the ledger that announced the work is sure to have it in its cache.
    const cachedBy = fromStore ? undefined : options.prefer;
    for (let run = this.#runs.get(runId); ;) {
      const page = await this.#ledger.ask(
        'read_events',
        { runId, from: (run?.seq ?? -1) + 1, cachedBy },
        options,
      );
      run = await this.#fold(runId, run, page, options);
      if (run.seq >= page.lastSeq || page.events.length === 0) return run.state;
    }
  }

  async #fold(runId: string, known: Folded | undefined, page: Page, options: AskOptions): Promise<Folded> {
    const sources: RunSources = {
      definition: (name, version) => this.definition(name, version, options),
      content: (hash) => this.#ledger.ask('read_content', { runId, hash }, options),
    };
    const knownSeq = known?.seq ?? -1;
    const events = page.events.filter(({ seq }) => seq > knownSeq);
    const state = await foldRun(known?.state, events, sources);
    if (state === undefined) throw new Error(`Run ${runId} has no events.`);
    const folded = { state, seq: knownSeq + events.length, bytes: page.streamBytes };
    if (folded.seq > (this.#runs.peek(runId)?.seq ?? -1)) this.#runs.set(runId, folded);
    return folded;
  }
}
