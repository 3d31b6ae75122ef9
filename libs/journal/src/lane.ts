import type { Clock } from '@belay/contracts';

const LONGEST_LANE = 10_000;

/** The commands that wait for one stream, in order. */
export class Lane<Command, Preview> {
  readonly waiting: Command[];
  /** What the commands decided so far lead to, until it is stored. */
  preview: Preview | undefined;
  #onJoin: (() => void) | undefined;

  constructor(first: Command) {
    this.waiting = [first];
  }

  /** False if the lane is full. */
  join(command: Command): boolean {
    if (this.waiting.length >= LONGEST_LANE) return false;
    this.waiting.push(command);
    this.#onJoin?.();
    return true;
  }

  /** Resolves when another command joins, or after `ms`. */
  joined(clock: Clock, ms: number): Promise<void> {
    return new Promise((resolve) => {
      const cancel = clock.after(ms, resolve);
      this.#onJoin = (): void => {
        this.#onJoin = undefined;
        cancel();
        resolve();
      };
    });
  }
}
