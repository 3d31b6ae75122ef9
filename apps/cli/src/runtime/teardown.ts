import { messageOf, type Logger } from '@belay/contracts';

/** What a runtime has opened, to be closed in reverse order, after a failed start too. */
export class Teardown {
  readonly #logger: Logger;
  readonly #steps: (() => unknown)[] = [];
  #done: Promise<void> | undefined;

  constructor(logger: Logger) {
    this.#logger = logger;
  }

  get started(): boolean {
    return this.#done !== undefined;
  }

  add(step: () => unknown): void {
    this.#steps.push(step);
  }

  run(): Promise<void> {
    return (this.#done ??= this.#runSteps());
  }

  async #runSteps(): Promise<void> {
    for (const step of this.#steps.toReversed()) {
      try {
        await step();
      } catch (error) {
        this.#logger.error({}, `Something did not close cleanly: ${messageOf(error)}`);
      }
    }
  }
}
