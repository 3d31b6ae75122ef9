import { queueEvent, type QueueEvent } from '@belay/contracts';
import {
  decideQueue,
  EMPTY_QUEUE,
  evolveQueue,
  isOver,
  threadStream,
  type QueueCommand,
  type QueueState,
  type RunState,
} from '@belay/core';
import { Journal, type Log } from './log/journal.ts';
import type { Runs } from './runs.ts';

/** Lets the runs of a thread go one at a time. Each step may be repeated, by any ledger, after any crash. */
export class Turns {
  readonly #runs: Runs;
  readonly #journal: Journal<QueueState, QueueEvent>;

  constructor(log: Log, runs: Runs) {
    this.#runs = runs;
    this.#journal = new Journal<QueueState, QueueEvent>(log, {
      schema: queueEvent,
      initial: EMPTY_QUEUE,
      fold: (state, events) => events.reduce(evolveQueue, state),
      isDormant: ({ line }) => line.length === 0,
    });
  }

  /** Fixes the run's place in its thread. */
  join(run: RunState): Promise<QueueState> {
    return this.#execute(run, { type: 'join', runId: run.summary.runId });
  }

  /** Clears ended runs from the front of the line, and starts the turn of the first that is left. */
  async moveOn(run: RunState): Promise<void> {
    let { state: queue } = await this.#journal.load(streamOf(run));
    for (let first = queue.line[0]; first !== undefined; first = queue.line[0]) {
      const { state } = await this.#runs.load(first);
      if (!isOver(state)) {
        if (state.stage === 'queued')
          await this.#runs.execute(first, { type: 'start_turn', after: queue.last });
        return;
      }
      const startedAfter = state.stage === 'queued' ? undefined : state.after;
      queue = await this.#execute(run, { type: 'leave', runId: first, startedAfter });
    }
  }

  async #execute(run: RunState, command: QueueCommand): Promise<QueueState> {
    const { state } = await this.#journal.execute(streamOf(run), (queue) => ({
      events: decideQueue(queue, command),
    }));
    return state;
  }
}

function streamOf({ summary }: RunState): string {
  return threadStream(summary.definition, summary.thread ?? '');
}
