import {
  asText,
  sha256,
  SHARED_MEMORY_KEY,
  type Clock,
  type Json,
  type KeptNote,
  type MemoryEvent,
  type Note,
} from '@belay/contracts';
import {
  iso,
  memoryDecider,
  notesAt,
  unexpired,
  type Call,
  type MemoryCommand,
  type MemoryState,
  type RunState,
} from '@belay/core';
import { Journal, type Log } from '@belay/journal';
import type { Names } from '../store/names.ts';

/** Notes across runs. The stream is named by the run's own key, so no argument of the model's can reach another. */
export class Memories {
  readonly #clock: Clock;
  readonly #journal: Journal<MemoryState, MemoryCommand, MemoryEvent>;
  readonly #names: Names;

  constructor(log: Log, names: Names) {
    this.#names = names;
    this.#clock = log.clock;
    this.#journal = new Journal(log, memoryDecider);
  }

  async notes(run: RunState): Promise<Note[]> {
    const { state } = await this.#journal.load(await this.#streamOf(run));
    return notesAt(state, this.#clock.now(), maxItemsOf(run));
  }

  async kept(definition: string, key: string): Promise<KeptNote[]> {
    const { state } = await this.#journal.load(await this.#names.memory(definition, key));
    return unexpired(state, this.#clock.now()).map(({ expiresAt, ...note }) => ({
      ...note,
      key: key === SHARED_MEMORY_KEY ? null : key,
      expiresAt: expiresAt === Infinity ? null : iso(expiresAt),
    }));
  }

  async delete(definition: string, key: string, id: string, by: string): Promise<void> {
    return this.#execute(await this.#names.memory(definition, key), { type: 'delete', id, by });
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
      text: this.#names.masker(run.pinned.definition).text(asText(args['note'] ?? '')),
      maxItems: maxItemsOf(run),
      ttlMs: run.pinned.definition.memory?.ttlMs,
      tainted: run.provenance.tainted,
    };
    const command: MemoryCommand =
      action === 'forget' ? { type: action, id, runId } : { type: action, id, runId, ...note };
    await this.#execute(await this.#streamOf(run), command);
    return { id, kept: action === 'remember' };
  }

  async #execute(stream: string, command: MemoryCommand): Promise<void> {
    await this.#journal.execute(stream, command);
  }

  #streamOf({ summary, origin }: RunState): Promise<string> {
    return this.#names.memory(summary.definition, origin.memoryKey ?? SHARED_MEMORY_KEY);
  }
}

function maxItemsOf({ pinned }: RunState): number {
  return pinned.definition.memory?.maxItems ?? 1;
}
