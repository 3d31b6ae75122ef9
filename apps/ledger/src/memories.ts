import {
  asText,
  memoryEvent,
  sha256,
  type Clock,
  type Json,
  type MemoryEvent,
  type Note,
} from '@belay/contracts';
import {
  decideMemory,
  evolveMemory,
  memoryStream,
  notesAt,
  type Call,
  type MemoryCommand,
  type MemoryState,
  type RunState,
} from '@belay/core';
import { Journal } from './log/journal.ts';
import type { Log } from './log/stream.ts';

/** Notes across runs. The stream is named by the run's own key, so no argument of the model's can reach another. */
export class Memories {
  readonly #clock: Clock;
  readonly #journal: Journal<MemoryState, MemoryEvent>;

  constructor(log: Log) {
    this.#clock = log.clock;
    this.#journal = new Journal<MemoryState, MemoryEvent>(log, {
      schema: memoryEvent,
      initial: [],
      fold: (state, events) => events.reduce(evolveMemory, state),
    });
  }

  async notes(run: RunState): Promise<Note[]> {
    const { state } = await this.#journal.load(streamOf(run));
    return notesAt(state, this.#clock.now(), maxItemsOf(run));
  }

  /** Safe to repeat: a note's id derives from its call's. */
  async perform(
    run: RunState,
    action: 'remember' | 'forget',
    { callId, judgedArgs: args }: Call,
  ): Promise<Json> {
    const { runId } = run.summary;
    const id = action === 'forget' ? asText(args['id'] ?? '') : sha256(callId).slice(0, 10);
    const note = {
      text: asText(args['note'] ?? ''),
      maxItems: maxItemsOf(run),
      ttlMs: run.pinned.definition.memory?.ttlMs,
    };
    const command: MemoryCommand =
      action === 'forget' ? { type: action, id, runId } : { type: action, id, runId, ...note };
    await this.#journal.execute(streamOf(run), (notes, now) => ({
      events: decideMemory(notes, command, now),
    }));
    return { id, kept: action === 'remember' };
  }
}

function streamOf({ summary, origin }: RunState): string {
  return memoryStream(summary.definition, origin.memoryKey ?? '');
}

function maxItemsOf({ pinned }: RunState): number {
  return pinned.definition.memory?.maxItems ?? 1;
}
