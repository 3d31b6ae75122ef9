import type { Clock } from '@belay/contracts';
import { sleep } from './system-clock.ts';

export interface LoopOptions {
  /** The pause before the first pass. */
  readonly delayMs?: number;
  /** Runs after the last pass, and only if the loop was started. */
  readonly finish?: () => Promise<unknown>;
}

/** Repeats a job in the background, one pass at a time. */
export class Loop {
  readonly #clock: Clock;
  readonly #stopping = new AbortController();
  #done: Promise<void> = Promise.resolve();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Fires at `stop`. */
  get stopping(): AbortSignal {
    return this.#stopping.signal;
  }

  /** `pass` resolves to the pause before the next one, in milliseconds. It must handle its own errors. */
  start(pass: () => Promise<number>, options: LoopOptions = {}): void {
    this.#done = this.#run(pass, options);
  }

  /** Cuts a pause short, but waits for a pass that is under way. */
  stop(): Promise<void> {
    this.#stopping.abort();
    return this.#done;
  }

  async #run(pass: () => Promise<number>, { delayMs, finish }: LoopOptions): Promise<void> {
    const { stopping } = this;
    if (delayMs !== undefined) await sleep(this.#clock, delayMs, stopping);
    while (!stopping.aborted) await sleep(this.#clock, await pass(), stopping);
    await finish?.();
  }
}
