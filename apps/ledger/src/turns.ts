import { isOver, threadStream, type RunState } from '@belay/core';
import type { Queues } from './queues.ts';
import type { Runs } from './runs.ts';

/** Lets the runs of a thread go one at a time. Each step may be repeated, by any ledger, after any crash. */
export class Turns {
  readonly #queues: Queues;
  readonly #runs: Runs;

  constructor(queues: Queues, runs: Runs) {
    this.#queues = queues;
    this.#runs = runs;
  }

  /** Throws `RefusedError` if the thread is bound to another key. */
  async bind(definition: string, thread: string, keyHash: string): Promise<void> {
    await this.#queues.execute(threadStream(definition, thread), { type: 'bind', keyHash });
  }

  /** Fixes the run's place in its thread. */
  async join(run: RunState): Promise<void> {
    await this.#queues.execute(streamOf(run), { type: 'join', entry: run.summary.runId });
  }

  /** Clears ended runs from the front of the line, and starts the turn of the first that is left. */
  async moveOn(run: RunState): Promise<void> {
    const stream = streamOf(run);
    let queue = await this.#queues.load(stream);
    for (let first = queue.line[0]; first !== undefined; first = queue.line[0]) {
      const { state } = await this.#runs.load(first);
      if (!isOver(state)) {
        if (state.stage === 'queued')
          await this.#runs.execute(first, { type: 'start_turn', after: queue.last });
        return;
      }
      const startedAfter = state.stage === 'queued' ? undefined : state.after;
      queue = await this.#queues.execute(stream, { type: 'leave', entry: first, startedAfter });
    }
  }
}

function streamOf({ summary }: RunState): string {
  return threadStream(summary.definition, summary.thread ?? '');
}
