import { TOPICS } from '@belay/contracts';
import type { Platform } from '@belay/service';

/** A projector repeats its notice several times in this long. */
const NOTICE_LASTS_MS = 600;
const SLOW_INTERVAL_MS = 50;
/** The last of them waits 5 seconds, which is less than a request may take. */
const MOST_WAITING = 100;

/** Lets intents in one at a time while any ledger's lists are behind. It never stops them, whatever ails that ledger. */
export class Pace {
  readonly #clock: Platform['clock'];
  readonly #waiting: (() => void)[] = [];
  #slowUntil = -Infinity;

  constructor({ bus, clock }: Pick<Platform, 'bus' | 'clock'>) {
    this.#clock = clock;
    bus.listen(TOPICS.listsBehind, () => (this.#slowUntil = clock.elapsed() + NOTICE_LASTS_MS));
  }

  get isSlow(): boolean {
    return this.#clock.elapsed() < this.#slowUntil;
  }

  get isFull(): boolean {
    return this.#waiting.length >= MOST_WAITING;
  }

  /** Undefined if there is no need to wait. */
  turn(): Promise<void> | undefined {
    if (!this.isSlow) return undefined;
    if (this.#waiting.length === 0) this.#letInLater();
    return new Promise((resolve) => void this.#waiting.push(resolve));
  }

  #letInLater(): void {
    this.#clock.after(SLOW_INTERVAL_MS, () => {
      for (const letIn of this.#waiting.splice(0, this.isSlow ? 1 : Infinity)) letIn();
      if (this.#waiting.length > 0) this.#letInLater();
    });
  }
}
