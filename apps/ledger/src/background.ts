import { messageOf, type Logger } from '@belay/contracts';

/** Work that the ledger does after it has answered. The sweep repeats whatever fails, so a failure is only logged. */
export class Background {
  readonly #logger: Logger;
  readonly #pending = new Set<Promise<void>>();

  constructor(logger: Logger) {
    this.#logger = logger;
  }

  start(about: object, task: Promise<unknown>): void {
    const tracked: Promise<void> = task.then(
      () => void this.#pending.delete(tracked),
      (error: unknown) => {
        this.#pending.delete(tracked);
        this.#logger.warn(about, `This will be tried again: ${messageOf(error)}`);
      },
    );
    this.#pending.add(tracked);
  }

  /** A task may start another, so this waits until none is left. */
  async finish(): Promise<void> {
    while (this.#pending.size > 0) await Promise.all(this.#pending);
  }
}
