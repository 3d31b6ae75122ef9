import { StoreUnavailableError } from '../event-store.ts';
import type { Address } from './address.ts';

/**
 * Appends share one gRPC stream, which buffers 16 messages. The client queues any more, and if the stream then
 * breaks it rejects them where nobody can catch it, which ends the process.
 */
const AT_ONCE = 15;
const MOST_WAITING = 20_000;

/** Lets a few appends go at a time, in order. The others wait, but no longer than the deadline. */
export class AppendSlots {
  readonly #address: Address;
  readonly #waiting = new Set<() => void>();
  #free = AT_ONCE;

  constructor(address: Address) {
    this.#address = address;
  }

  async run<Result>(append: () => Promise<Result>): Promise<Result> {
    if (this.#free > 0) this.#free -= 1;
    else await this.#turn();
    try {
      return await append();
    } finally {
      const [next] = this.#waiting;
      if (next) next();
      else this.#free += 1;
    }
  }

  #turn(): Promise<void> {
    const { name, deadlineMs } = this.#address;
    return new Promise((resolve, reject) => {
      const refuse = (): void =>
        reject(new StoreUnavailableError(`Too many appends are waiting for ${name}.`));
      if (this.#waiting.size >= MOST_WAITING) return refuse();
      const go = (): void => {
        this.#waiting.delete(go);
        clearTimeout(timer);
        resolve();
      };
      const timer = setTimeout(() => {
        this.#waiting.delete(go);
        refuse();
      }, deadlineMs);
      this.#waiting.add(go);
    });
  }
}
