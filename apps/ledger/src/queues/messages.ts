import {
  awaitsCustomer,
  childRunIdOf,
  takenForPending,
  threadStream,
  turnIsOver,
  type QueueState,
  type RunState,
} from '@belay/core';
import type { Runs } from '../runs/runs.ts';
import type { Queues } from './queues.ts';

/** Brings a thread's new messages to its calls that wait for a person. Each step may be repeated. */
export class Messages {
  readonly #queues: Queues;
  readonly #runs: Runs;

  constructor(queues: Queues, runs: Runs) {
    this.#queues = queues;
    this.#runs = runs;
  }

  /**
   * Comes before a message is accepted, so no approval that has not seen it can be stored afterwards. An approval that is
   * asked for later needs no word of it, since whoever decides that one finds the message in the list of runs.
   */
  async announce(message: RunState, { line: [first], last }: QueueState): Promise<void> {
    const { runId } = message.summary;
    if (!isMessage(message) || message.pinned.definition.driver === 'mcp_external') return;
    const earlier =
      last !== null && message.pinned.definition.background ? await this.#leftPending(last) : [];
    const turns = new Set([...earlier, first].filter((it) => it !== undefined).filter((it) => it !== runId));
    for (const turn of turns) await this.#tell(await this.#reviewing(turn), runId);
  }

  /** The turns up to this one that may have a call in the background. */
  async #leftPending(runId: string): Promise<string[]> {
    const run = await this.#runs.kept(runId);
    return run ? takenForPending(run).map((it) => it.runId) : [];
  }

  /** Withdraws what the customer is asked to confirm in this run's thread, if a message of theirs waits behind that. */
  async withdrawOvertaken(run: RunState): Promise<void> {
    const [first, ...behind] = (await this.#threadOf(run))?.line ?? [];
    if (first === undefined || behind.length === 0) return;
    const asking = (await this.#reviewing(first)).filter(({ calls }) => calls.some(awaitsCustomer));
    if (asking.length === 0) return;
    for (const runId of behind) {
      const state = await this.#runs.kept(runId);
      if (state && !turnIsOver(state) && isMessage(state)) return this.#tell(asking, runId);
    }
  }

  /** Whether staff may yet decide a call of a turn before this one, and so must be able to read this one. */
  async followsOpenTurn(turn: RunState): Promise<boolean> {
    const queue = turn.origin.parent ? undefined : await this.#threadOf(turn);
    if (queue === undefined) return false;
    if (queue.line.indexOf(turn.summary.runId) > 0) return true;
    // A run that ended in the queue was told of no calls, so the last turn speaks for it.
    const earlier =
      turn.stage === 'queued' && queue.last !== null
        ? await this.#leftPending(queue.last)
        : takenForPending(turn).map(({ runId }) => runId);
    for (const runId of earlier) if ((await this.#runs.kept(runId))?.summary.pending) return true;
    return false;
  }

  /** Whom the run's thread belongs to, if it is in one. */
  async ownerOfThread(run: RunState): Promise<string | undefined> {
    return (await this.#threadOf(run))?.owner;
  }

  /** A child run is in its first ancestor's. */
  async #threadOf({
    origin: { parent },
    summary: { definition, thread },
    undo,
  }: RunState): Promise<QueueState | undefined> {
    if (parent) return this.#threadOf((await this.#runs.cached(parent.runId)).state);
    return thread === null
      ? undefined
      : this.#queues.load(threadStream(undo?.threadOf ?? definition, thread));
  }

  /** Those of a run and its descendants in which a call waits for staff or for the customer. */
  async #reviewing(runId: string): Promise<RunState[]> {
    const state = await this.#runs.kept(runId);
    if (state === undefined) return [];
    const found = state.calls.some(({ phase }) => phase.is === 'reviewing') ? [state] : [];
    for (const call of state.calls) {
      const child = call.phase.is === 'delegated' ? childRunIdOf(state, call) : undefined;
      if (child !== undefined) found.push(...(await this.#reviewing(child)));
    }
    return found;
  }

  async #tell(runs: readonly RunState[], messageId: string): Promise<void> {
    await Promise.all(
      runs.map(({ summary }) => this.#runs.execute(summary.runId, { type: 'note_message', messageId })),
    );
  }
}

/** Nobody wrote anything to start a retry, an undo, or the turn of a call's result. */
function isMessage({ summary }: RunState): boolean {
  return (summary.resultOf ?? summary.retryOf ?? summary.undoOf) === undefined;
}
