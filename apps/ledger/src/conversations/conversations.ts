import { hasEnded } from '@belay/contracts';
import { findCall, isOver, threadStream, type Reach, type RunState } from '@belay/core';
import { ConversationReader, reachUnder, type Successor } from '@belay/policy';
import { onErased, type Platform } from '@belay/service';
import type { Queues } from '../queues/queues.ts';
import type { Runs } from '../runs/runs.ts';

/** Reads a run's conversation, for what the ledger judges itself. */
export class Conversations {
  readonly #reader = new ConversationReader();
  readonly #runs: Runs;
  readonly #queues: Queues;

  constructor(runs: Runs, queues: Queues, platform: Platform) {
    onErased(platform, ({ runIds }) => this.#reader.forget(runIds));
    this.#runs = runs;
    this.#queues = queues;
  }

  /** The run with its `relatives`. */
  async read(run: RunState, reach: Reach): Promise<RunState> {
    if (reach === 'none') return run;
    const lastTurn = reach === 'whole' ? await this.#laterTurn(run) : undefined;
    return this.#reader.read(run, reach, { read: (runId) => this.#runs.find(runId), lastTurn });
  }

  /** What the rules of one call, and those of a later version, read of other runs. */
  async relativesFor(runId: string, callId: string, successor?: Successor): Promise<RunState['relatives']> {
    const { state } = await this.#runs.load(runId);
    const call = findCall(state, callId);
    const reads = call !== undefined && reachUnder(state, [call], successor) === 'whole';
    return reads ? (await this.read(state, 'whole')).relatives : undefined;
  }

  /** The thread's latest turn, if the run has outlived its own. */
  async #laterTurn(run: RunState): Promise<string | undefined> {
    let root = run;
    while (root.origin.parent) root = (await this.#runs.cached(root.origin.parent.runId)).state;
    const { runId, definition, thread } = root.summary;
    if (thread === null || isOver(run)) return undefined;
    if (root !== run) root = (await this.#runs.load(runId)).state;
    if (!hasEnded(root.summary.status)) return undefined;
    const { line, last } = await this.#queues.load(threadStream(root.undo?.threadOf ?? definition, thread));
    const first = line[0] === undefined ? undefined : await this.#runs.kept(line[0]);
    const hasTurn = first !== undefined && first.stage !== 'queued' && first.after === last;
    return hasTurn ? first.summary.runId : (last ?? undefined);
  }
}
