// Reads the other runs of a conversation, from wherever its caller keeps runs.
import { isGone, type RunsSeen } from '@belay/contracts';
import {
  allCalls,
  contributionOf,
  erasedContribution,
  hasRelatives,
  joined,
  NO_TURNS,
  stretchOf,
  type Contribution,
  type Reach,
  type RunState,
  type Stretch,
} from '@belay/core';
import { LRUCache } from 'lru-cache';

export interface RunSource {
  /** The run with all that was stored before this call, or undefined if it has not started. */
  read(runId: string): Promise<RunState | undefined>;
  /** For a call that has outlived its turn: the thread's latest turn. */
  readonly lastTurn?: string | undefined;
  /** For a reader of the past: whether what is cached of a run may show more than was known then. */
  readonly isTooNew?: ((part: Contribution) => boolean) | undefined;
}

interface Settled {
  readonly stretch: Stretch;
  readonly bytes: number;
}

const CACHED_BYTES = 32 * 1024 * 1024;
/** What a contribution takes in memory besides its text. */
const PART_BYTES = 500;
const NOTHING_SETTLED: Settled = { stretch: NO_TURNS, bytes: 0 };

/** Each run that can no longer change is read once, so a turn costs the same however many came before it. */
export class ConversationReader {
  readonly #cache: Cache = {
    parts: new LRUCache({ maxSize: CACHED_BYTES, sizeCalculation: bytesOf }),
    // A thread larger than the cache is kept all the same, since each of its turns would read it all again.
    threads: new LRUCache({
      maxSize: CACHED_BYTES,
      sizeCalculation: ({ bytes }) => Math.min(bytes, CACHED_BYTES / 4),
    }),
  };

  /** The run with its `relatives`, as far as `reach` asks. */
  async read(run: RunState, reach: Reach, source: RunSource): Promise<RunState> {
    if (reach === 'none' || (!hasRelatives(run) && source.lastTurn === undefined)) return run;
    return { ...run, relatives: await new Reading(run, source, this.#cache).relatives(reach) };
  }

  forget(runIds: readonly string[]): void {
    const { parts, threads } = this.#cache;
    const erased = new Set(runIds);
    for (const runId of runIds) parts.delete(runId);
    const stale = [...threads].filter(([, { stretch }]) => stretch.parts.some((it) => erased.has(it.runId)));
    for (const [turn] of stale) threads.delete(turn);
  }
}

interface Cache {
  readonly parts: LRUCache<string, Contribution>;
  /** By the last turn in each. */
  readonly threads: LRUCache<string, Settled>;
}

const weights = new WeakMap<Contribution, number>();

function bytesOf(part: Contribution): number {
  const bytes = weights.get(part) ?? PART_BYTES + JSON.stringify(part).length;
  weights.set(part, bytes);
  return bytes;
}

/** One look at a conversation. It reads each run at most once. */
class Reading {
  readonly #own: Contribution;
  readonly #source: RunSource;
  readonly #cache: Cache;
  readonly #parts = new Map<string, Contribution>();
  readonly #open: RunsSeen['open'] = {};

  constructor(run: RunState, source: RunSource, cache: Cache) {
    this.#own = contributionOf(run, allCalls(run));
    this.#source = source;
    this.#cache = cache;
    this.#parts.set(this.#own.runId, this.#own);
  }

  async relatives(reach: Reach): Promise<NonNullable<RunState['relatives']>> {
    let root = this.#own;
    while (root.parent) root = await this.#required(root.parent.runId);
    const { lastTurn } = this.#source;
    const isWhole = reach === 'whole' || root.earlierDoubt || root.isRetry || lastTurn !== undefined;
    const { settled, turns } = isWhole
      ? await this.#turnsUpTo(lastTurn ?? root.runId)
      : { settled: NO_TURNS, turns: [root.runId] };
    if (!isWhole) await this.#readFamily(root);
    const recent = stretchOf(turns, (runId) => this.#parts.get(runId)).parts;
    return {
      settled,
      turns,
      parts: new Map(recent.filter((it) => it !== this.#own).map((it) => [it.runId, it])),
      root: root.runId,
      seen: { open: this.#open, ...(lastTurn !== undefined && { lastTurn }) },
    };
  }

  /** Reads back to the turns that are cached, and adds to those the turns that have settled since. */
  async #turnsUpTo(last: string): Promise<{ settled: Stretch; turns: string[] }> {
    const found: { runId: string; isFinal: boolean }[] = [];
    let known = NOTHING_SETTLED;
    let after: string | null = last;
    for (let isPastOwn = false; after !== null;) {
      const cached = isPastOwn ? this.#cachedUpTo(after) : undefined;
      if (cached) {
        known = cached;
        break;
      }
      const turn = await this.#required(after);
      const isFinal = await this.#readFamily(turn);
      found.push({ runId: turn.runId, isFinal });
      isPastOwn ||= this.#isOwn(turn);
      ({ after } = turn);
    }
    found.reverse();
    const firstOpen = found.findIndex(({ isFinal }) => !isFinal);
    const turns = found.map(({ runId }) => runId);
    const settled = this.#extend(known, after, turns.splice(0, firstOpen));
    return { settled: settled.stretch, turns };
  }

  #isOwn(turn: Contribution): boolean {
    return stretchOf([turn.runId], (runId) => this.#parts.get(runId)).parts.includes(this.#own);
  }

  #cachedUpTo(turn: string): Settled | undefined {
    const cached = this.#cache.threads.get(turn);
    const { isTooNew } = this.#source;
    return isTooNew && cached?.stretch.parts.some(isTooNew) ? undefined : cached;
  }

  #extend(known: Settled, knownUpTo: string | null, turns: readonly string[]): Settled {
    const last = turns.at(-1);
    if (last === undefined) return known;
    const added = stretchOf(turns, (runId) => this.#parts.get(runId));
    const bytes = added.parts.reduce((sum, part) => sum + bytesOf(part), known.bytes);
    const settled = { stretch: joined(known.stretch, added), bytes };
    if (knownUpTo !== null) this.#cache.threads.delete(knownUpTo);
    this.#cache.threads.set(last, settled);
    return settled;
  }

  /** Reads the run's descendants. Returns whether nothing can change in it or them. */
  async #readFamily(part: Contribution): Promise<boolean> {
    const children = [...part.calls.flatMap((call) => call.children), ...part.undoRuns];
    const areFinal = await Promise.all(children.map((runId) => this.#readChild(runId)));
    return part !== this.#own && part.isFinal && areFinal.every(Boolean);
  }

  async #readChild(runId: string): Promise<boolean> {
    const child = await this.#part(runId);
    // Someone may have taken the id first, for a run of their own.
    if (child?.parent !== undefined) return this.#readFamily(child);
    this.#parts.delete(runId);
    this.#open[runId] = -1;
    return false;
  }

  async #required(runId: string): Promise<Contribution> {
    const part = await this.#part(runId);
    if (part === undefined) throw new Error(`Run ${runId} is missing, and the conversation goes on from it.`);
    return part;
  }

  async #part(runId: string): Promise<Contribution | undefined> {
    const part = this.#parts.get(runId) ?? this.#cached(runId) ?? (await this.#read(runId));
    if (part) this.#parts.set(runId, part);
    return part;
  }

  #cached(runId: string): Contribution | undefined {
    const part = this.#cache.parts.get(runId);
    return part && this.#source.isTooNew?.(part) ? undefined : part;
  }

  async #read(runId: string): Promise<Contribution | undefined> {
    const part = await this.#source.read(runId).then(
      (run) => run && contributionOf(run),
      (error: unknown) =>
        isGone(error) ? erasedContribution(runId, error.refusal.after) : Promise.reject(error),
    );
    if (part?.isFinal) this.#cache.parts.set(runId, part);
    else if (part) this.#open[runId] = part.lastSeq;
    return part;
  }
}
