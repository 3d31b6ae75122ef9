import { refuse, RefusedError, type FenceEvent, type Verdict } from '@belay/contracts';
import {
  awaitingVerdict,
  fenceDecider,
  fenceStream,
  hasRivals,
  isFreeToMove,
  type FenceState,
  type RunState,
  type TakeFence,
} from '@belay/core';
import { Journal, type Log } from '@belay/journal';
import { judgeStep, overruled, reachUnder, toRecord, type Successor } from '@belay/policy';
import type { Runs } from '../runs/runs.ts';
import type { Conversations } from './conversations.ts';

const MOST_ROUNDS = 16;

/** Funds and appends verdicts. With `fencedAt`, only if that is still the run's last `seq`. */
export type Store = (run: RunState, verdicts: Verdict[], fencedAt?: number) => Promise<RunState>;

interface Sitting {
  readonly state: RunState;
  readonly verdicts: Verdict[];
  readonly successor: Successor | undefined;
}

/**
 * Keeps two runs of a conversation from each being granted what only one may have. As a budget's hold does, an append
 * to a stream that they share comes before the grant. Whoever takes the fence has seen every grant before it.
 */
export class Fences {
  readonly #journal: Journal<FenceState, TakeFence, FenceEvent>;
  readonly #runs: Runs;
  readonly #conversations: Conversations;
  /** The last in line at each fence, so that runs on this ledger take turns and do not collide. */
  readonly #lines = new Map<string, Promise<unknown>>();

  constructor(log: Log, runs: Runs, conversations: Conversations) {
    this.#journal = new Journal(log, fenceDecider);
    this.#runs = runs;
    this.#conversations = conversations;
  }

  /** Stores a guard's verdicts, less what a later version overrules. Those that rivals may have outdated are judged again. */
  async record(sitting: Sitting, store: Store): Promise<RunState> {
    const { state, verdicts, successor } = sitting;
    const calls = verdicts.flatMap((verdict) => awaitingVerdict(state, verdict) ?? []);
    const standsAlone = successor === undefined && !hasRivals(state, verdicts[0]?.runsSeen);
    if (standsAlone || reachUnder(state, calls, successor) !== 'whole')
      return store(state, overruled(state, verdicts, successor));
    const run = await this.#conversations.read(state, 'whole');
    if (!hasRivals(run, run.relatives?.seen)) return store(run, overruled(run, verdicts, successor));
    const stream = fenceStream(run);
    return this.#inLine(stream, async () => {
      for (let round = 0; round < MOST_ROUNDS; round++) {
        const after = await this.#tryOnce(stream, sitting, store);
        if (after) return after;
      }
      throw new RefusedError(refuse('unavailable', `Other runs kept changing ${stream}.`));
    });
  }

  /** Undefined if another run took the fence first, or this one moved on before its verdicts were stored. */
  async #tryOnce(stream: string, sitting: Sitting, store: Store): Promise<RunState | undefined> {
    const { runId } = sitting.state.summary;
    const seen = await this.#passed(stream, runId);
    const run = await this.#conversations.read((await this.#runs.load(runId)).state, 'whole');
    // A halted run is judged anew when it goes on. It would hold the fence until then.
    const verdicts = isFreeToMove(run) ? judgedAgain(run, sitting) : [];
    const grant = verdicts.find(({ result }) => result !== 'denied');
    if (grant === undefined) return store(run, verdicts);
    const { changed } = await this.#journal.execute(stream, { runId, afterSeq: run.lastSeq, seen });
    if (!changed) return undefined;
    const after = await store(run, verdicts, run.lastSeq);
    return awaitingVerdict(after, grant) ? undefined : after;
  }

  /** The fence's last `seq`. Throws while another run's grant may be on its way to the log, so that the guard asks again. */
  async #passed(stream: string, runId: string): Promise<number> {
    const { state: fence } = await this.#journal.load(stream);
    if (fence === undefined) return -1;
    if (fence.runId === runId || ((await this.#runs.kept(fence.runId))?.lastSeq ?? Infinity) > fence.afterSeq)
      return fence.seq;
    throw new RefusedError(refuse('unavailable', `Run ${fence.runId} of this conversation is being judged.`));
  }

  #inLine(stream: string, work: () => Promise<RunState>): Promise<RunState> {
    const done = (this.#lines.get(stream) ?? Promise.resolve()).then(work, work);
    this.#lines.set(stream, done);
    return done.finally(() => this.#lines.get(stream) === done && this.#lines.delete(stream));
  }
}

/** The same calls at the same time of day, on what the conversation holds now. */
function judgedAgain(run: RunState, { verdicts, successor }: Sitting): Verdict[] {
  const [first] = verdicts;
  const asked = (again: Verdict): boolean =>
    verdicts.some(({ callId, round }) => callId === again.callId && round === again.round);
  return first ? overruled(run, toRecord(judgeStep(run, first.judgedAt).filter(asked)), successor) : [];
}
