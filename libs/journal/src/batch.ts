import { compiled, RefusedError, type Refusal } from '@belay/contracts';
import { chain, type Decision, type NewEvent, type Chained } from '@belay/core';
import type { Fold, Loaded, StoredEvent } from './fold.ts';
import type { Executed, Log } from './stream.ts';

export interface Pending<State> {
  readonly decide: (state: State, now: number) => NewEvent[] | Decision<State> | Refusal;
  readonly resolve: (executed: Executed<State>) => void;
  readonly reject: (error: unknown) => void;
}

/** With one more decision on top, an append stays under the 1 MiB that every KurrentDB accepts. */
const BATCH_BYTES = 128 * 1024;

/** One append in the making: commands decided in order, each on the state that those before it lead to. */
export class Batch<State, Event extends StoredEvent> {
  readonly before: Loaded<State, Event>;
  after: Loaded<State, Event>;
  readonly chained: Chained<StoredEvent>[] = [];
  /** One for each command that the batch took from the front of the lane. */
  readonly answers: (() => void)[] = [];
  readonly #log: Log;
  readonly #fold: Fold<State, Event>;
  readonly #stream: string;

  constructor(log: Log, fold: Fold<State, Event>, stream: string, before: Loaded<State, Event>) {
    this.#log = log;
    this.#fold = fold;
    this.#stream = stream;
    this.before = this.after = before;
  }

  get #full(): boolean {
    return this.after.bytes - this.before.bytes > BATCH_BYTES;
  }

  /** Decides the lane's commands, as far as they fit. */
  async take(lane: readonly Pending<State>[]): Promise<void> {
    for (const { decide, resolve, reject } of lane) {
      if (this.#full) return;
      try {
        const { made, state } = this.#chain(decide);
        for (const { contents } of made)
          for (const content of contents) await this.#log.contents.put(content);
        // Parsing what is about to be stored keeps out any event that could not be read back.
        const events = made.map(({ event }) => compiled(this.#fold.decider.schema).parse(event));
        const bytes = made.reduce((sum, { json }) => sum + json.length, 0);
        this.after = await this.#fold.extend(this.after, { events, bytes }, state);
        this.chained.push(...made);
        const executed = { state: this.after.state, changed: made.length > 0 };
        this.answers.push(() => resolve(executed));
      } catch (error) {
        this.answers.push(() => reject(error));
      }
    }
  }

  #chain(decide: Pending<State>['decide']): { made: Chained<StoredEvent>[]; state: State | undefined } {
    const { at: lastEventAt } = this.after;
    const now = Math.max(this.#log.clock.now(), lastEventAt);
    const decided = decide(this.after.state, now);
    if ('code' in decided) throw new RefusedError(decided);
    const decision: Decision<State> = Array.isArray(decided) ? { events: decided } : decided;
    const { events, state, stamp = { stream: this.#stream } } = decision;
    const at = new Date(now).toISOString();
    let { head } = this.after;
    const made = events.map((body) => {
      const chained = chain(body, stamp, head, at, this.#log.contents.salter);
      head = chained.event;
      return chained;
    });
    // A field that is too large for its event may be folded as an excerpt.
    return { made, state: made.some(({ contents }) => contents.length > 0) ? undefined : state };
  }
}
