import { messageOf, type Logger } from '@belay/contracts';

/** Work that the ledger does after it has answered. The sweep repeats whatever fails, so a failure is only logged. */
export class Chores {
  readonly #logger: Logger;
  readonly #inHand = new Set<Promise<void>>();

  constructor(logger: Logger) {
    this.#logger = logger;
  }

  start(about: object, chore: Promise<unknown>): void {
    const tracked: Promise<void> = chore.then(
      () => void this.#inHand.delete(tracked),
      (error: unknown) => {
        this.#inHand.delete(tracked);
        this.#logger.warn(about, `This will be tried again: ${messageOf(error)}`);
      },
    );
    this.#inHand.add(tracked);
  }

  /** A chore may start another, so this waits until none is left. */
  async finish(): Promise<void> {
    while (this.#inHand.size > 0) await Promise.all(this.#inHand);
  }
}
