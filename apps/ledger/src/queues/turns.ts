import { RefusedError, unlessGone, type Actor, type EarlierCall } from '@belay/contracts';
import {
  decideQueue,
  foundByTurn,
  identityOf,
  isOver,
  leavesDoubt,
  ownerOf,
  rolledBackIn,
  takenForPending,
  threadStream,
  turnIsOver,
  type Entering,
  type QueueState,
  type RunState,
} from '@belay/core';
import type { Control } from '../control/control.ts';
import type { Catalog } from '../definitions/catalog.ts';
import type { Queues } from './queues.ts';
import type { Runs } from '../runs/runs.ts';
import type { Names } from '../store/names.ts';

/** Lets the runs of a thread go one at a time. Each step may be repeated, by any ledger, after any crash. */
export class Turns {
  readonly #queues: Queues;
  readonly #runs: Runs;
  readonly #control: Control;
  readonly #names: Names;
  readonly #catalog: Catalog;

  constructor(queues: Queues, runs: Runs, control: Control, names: Names, catalog: Catalog) {
    this.#catalog = catalog;
    this.#names = names;
    this.#queues = queues;
    this.#runs = runs;
    this.#control = control;
  }

  /** Throws `RefusedError` if the thread is another caller's, or is bound to another value of `thread.key`. */
  async enter(stream: string, definition: string, actor: Actor, key: string | undefined): Promise<void> {
    const queue = await this.#queues.load(stream);
    await this.#queues.execute(stream, await this.#entering(queue, definition, actor, key));
  }

  /** Throws as `enter` would, and stores nothing. */
  async check(stream: string, definition: string, actor: Actor, key: string | undefined): Promise<void> {
    const queue = await this.#queues.load(stream);
    const decided = decideQueue(queue, await this.#entering(queue, definition, actor, key));
    if (!Array.isArray(decided)) throw new RefusedError(decided);
  }

  async #entering(
    queue: QueueState,
    definition: string,
    actor: Actor,
    key: string | undefined,
  ): Promise<Entering> {
    const identity = identityOf(actor);
    const founder = queue.owner ?? (await this.#earlierOwner(queue)) ?? identity;
    const caller =
      queue.owner !== identity && (await this.#control.holds(actor, 'admin', definition))
        ? undefined
        : identity;
    return { type: 'enter', founder, caller, keyHash: key && this.#names.threadKey(key, queue.keyHash) };
  }

  /**
   * The owner of a thread that has runs but no recorded owner: whoever began it. Keys could not be rotated when such
   * threads were stored, so if that key is revoked, the thread goes to the key that last used it.
   */
  async #earlierOwner({ first, line, last }: QueueState): Promise<string | undefined> {
    if (first === undefined) return undefined;
    const begun = await this.#runs.kept(first);
    if (begun && !(await this.#control.read()).keys.get(ownerOf(begun))?.revokedAt) return ownerOf(begun);
    const latest = (await this.#runs.kept(line.at(-1) ?? last ?? first)) ?? begun;
    return latest && ownerOf(latest);
  }

  /** Fixes the run's place in its thread. */
  join(run: RunState): Promise<QueueState> {
    return this.#queues.execute(streamOf(run), { type: 'join', entry: run.summary.runId });
  }

  /** The first in line in this run's thread. */
  async front(run: RunState): Promise<RunState | undefined> {
    const [first] = (await this.#queues.load(streamOf(run))).line;
    return first === undefined ? undefined : this.#runs.kept(first);
  }

  /** Clears ended runs from the front of the line, and starts the turn of the first that is left. */
  async moveOn(run: RunState): Promise<void> {
    const stream = streamOf(run);
    let queue = await this.#queues.load(stream);
    for (let first = queue.line[0]; first !== undefined; first = queue.line[0]) {
      const state = (await this.#runs.load(first).catch(unlessGone))?.state;
      if (state && !turnIsOver(state)) {
        if (state.stage === 'queued') await this.#start(state, queue.last);
        return;
      }
      const startedAfter = state?.stage === 'queued' ? undefined : state?.after;
      queue = await this.#queues.execute(stream, { type: 'leave', entry: first, startedAfter });
    }
  }

  /** How the calls stand that the model of the turn before took for pending. */
  async #pendingFor(turn: RunState, last: RunState): Promise<EarlierCall[]> {
    const found: EarlierCall[] = [];
    for (const { runId, callId } of takenForPending(last)) {
      const run = await this.#runs.kept(runId);
      const call = run && foundByTurn(turn, run, callId);
      if (call) found.push(call);
    }
    return found;
  }

  /** A turn that is told of no doubt before it need not read the earlier turns for one. */
  async #start(turn: RunState, after: string | null): Promise<void> {
    const last = after === null ? undefined : await this.#ended(after).catch(unlessGone);
    const pending = last && (await this.#pendingFor(turn, last));
    await this.#runs.execute(turn.summary.runId, {
      type: 'start_turn',
      rolledBack: rolledBackIn(await this.#catalog.versions(turn.summary.definition)),
      after,
      pending,
      // An erased turn no longer says whether one before it left a doubt.
      earlierDoubt: after === null ? undefined : last === undefined || leavesDoubt(last),
      tainted: last?.provenance.tainted,
    });
  }

  async #ended(runId: string): Promise<RunState> {
    const { state } = await this.#runs.cached(runId);
    return isOver(state) ? state : (await this.#runs.load(runId)).state;
  }
}

function streamOf({ summary, undo }: RunState): string {
  return threadStream(undo?.threadOf ?? summary.definition, summary.thread ?? '');
}
