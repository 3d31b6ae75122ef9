import {
  checkpointEvent,
  envelope,
  jsonObject,
  messageOf,
  refusalKind,
  streamErased,
  type CheckpointEventBody,
  type Logger,
} from '@belay/contracts';
import { EMPTY_HEAD, chain, stateJson } from '@belay/core';
import { checkpointStream, resume } from './checkpoint-format.ts';
import type { Fold, Loaded, StoredEvent } from './fold.ts';
import { lastEvent } from './last-event.ts';
import type { Log } from './stream.ts';
import { appendChained, READ_PAGE } from './stream-io.ts';

/** Sees a task through, and logs its failure. */
interface Background {
  start(about: object, task: Promise<unknown>): void;
}

const checkpointOrMarker = checkpointEvent.or(streamErased);

/** A large state waits for events of this share of its size, so that checkpoints grow no faster than the log. */
const LEAST_SHARE_OF_STATE = 0.5;

/**
 * Saves the state of a stream that never ends, so that a ledger need not fold it from its first event. A checkpoint
 * that is missing or damaged only costs time.
 */
export class Checkpoints {
  /** The fewest events between two checkpoints of a stream. */
  readonly every: number;
  readonly #log: Log;
  readonly #logger: Pick<Logger, 'warn'>;
  readonly #background: Background;
  readonly #writing = new Set<string>();

  constructor(log: Log, logger: Pick<Logger, 'warn'>, background: Background, every = READ_PAGE) {
    this.#log = log;
    this.#logger = logger;
    this.#background = background;
    this.every = every;
  }

  /** The stream as of its last checkpoint, if that lies after `seq` and fits the log. */
  async after<State, Event extends StoredEvent>(
    fold: Fold<State, Event>,
    source: string,
    seq: number,
  ): Promise<Loaded<State, Event> | undefined> {
    const format = fold.decider.checkpoint;
    if (format === undefined) return undefined;
    try {
      const stream = checkpointStream(format.fold, source);
      const last = await lastEvent(this.#log.store, checkpointOrMarker, { stream });
      return last?.type === 'checkpoint_taken' && last.through.seq > seq
        ? await resume(this.#log, fold, source, last)
        : undefined;
    } catch (error) {
      if (refusalKind(error) === 'unavailable') throw error;
      this.#logger.warn(
        { stream: source },
        `A checkpoint is unfit, so the events are folded instead: ${messageOf(error)}`,
      );
      return undefined;
    }
  }

  /** Starts writing a checkpoint of `stored` if one is due, and gives `stored` with that noted. Nobody waits for it. */
  takeIfDue<State, Event extends StoredEvent>(
    fold: Fold<State, Event>,
    source: string,
    stored: Loaded<State, Event>,
  ): Loaded<State, Event> {
    const format = fold.decider.checkpoint;
    const { seq, hash } = stored.head;
    if (format === undefined || hash === null || seq - stored.checkpointSeq < this.every) return stored;
    if (stored.bytes < LEAST_SHARE_OF_STATE * fold.weigh(stored) || this.#writing.has(source)) return stored;
    this.#writing.add(source);
    const written = this.#write({ fold: format.fold, source, through: { seq, hash } }, stored.state);
    this.#background.start(
      { checkpointOf: source },
      written.finally(() => this.#writing.delete(source)),
    );
    return { ...stored, checkpointSeq: seq, bytes: 0 };
  }

  /** A conflict means that another ledger has just taken one, which serves as well. */
  async #write(of: Omit<CheckpointEventBody, 'type' | 'content'>, state: unknown): Promise<void> {
    const { store, contents, clock } = this.#log;
    const stream = checkpointStream(of.fold, of.source);
    const head = (await lastEvent(store, envelope, { stream })) ?? EMPTY_HEAD;
    const content = jsonObject.parse(JSON.parse(stateJson({ state })));
    const body: CheckpointEventBody = { type: 'checkpoint_taken', ...of, content };
    const chained = chain(body, { stream }, head, new Date(clock.now()).toISOString(), contents.salter);
    for (const large of chained.contents) await contents.put(large);
    await appendChained(store, stream, head.seq, [chained]);
  }
}
