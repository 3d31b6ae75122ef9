import { refuse, RefusedError, type Clock, type ReviewEvent, type Verdict } from '@belay/contracts';
import { awaitingVerdict, reviewSignature, sharedReviewDecider, type TakeReview } from '@belay/core';
import { Journal, type Log } from '@belay/journal';
import type { Runs } from '../runs/runs.ts';
import type { Names } from '../store/names.ts';

const MOST_ROUNDS = 16;

/**
 * Lets identical MCP calls share one approval. A stream for each signature names the run that holds the review.
 * Nothing is ever released: the holder's own stream says whether it still waits.
 */
export class SharedReviews {
  readonly #journal: Journal<string | undefined, TakeReview, ReviewEvent>;
  readonly #runs: Runs;
  readonly #clock: Clock;
  readonly #names: Names;

  constructor(log: Log, runs: Runs, names: Names) {
    this.#names = names;
    this.#runs = runs;
    this.#clock = log.clock;
    this.#journal = new Journal(log, sharedReviewDecider);
  }

  /** The other run that holds the review which these verdicts ask for. With none, this run now holds it. */
  async otherHolder(runId: string, [verdict]: readonly Verdict[]): Promise<string | undefined> {
    if (verdict?.result !== 'review') return undefined;
    const { state } = await this.#runs.load(runId);
    const signature = awaitingVerdict(state, verdict) && reviewSignature(state, this.#clock.now());
    if (signature === undefined) return undefined;

    const stream = await this.#names.stream(`review-${signature.slice(0, 32)}`);
    let holder = (await this.#journal.load(stream)).state;
    // It goes round again only if another identical call took the review meanwhile, and no longer waits on it.
    for (let round = 0; round < MOST_ROUNDS; round++) {
      if (holder === runId) return undefined;
      if (holder !== undefined && (await this.#stillWaits(holder, signature))) return holder;
      holder = await this.#replace(stream, holder, runId);
    }
    throw new RefusedError(refuse('unavailable', `Other calls kept changing ${stream}.`));
  }

  async #stillWaits(runId: string, signature: string): Promise<boolean> {
    const run = await this.#runs.kept(runId);
    return run !== undefined && reviewSignature(run, this.#clock.now()) === signature;
  }

  /** Tries to take the review from `stale`. Returns the new holder, which is another run if that one was quicker. */
  async #replace(stream: string, stale: string | undefined, runId: string): Promise<string | undefined> {
    const { state } = await this.#journal.execute(stream, { runId, stale });
    return state;
  }
}
