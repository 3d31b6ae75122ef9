import type { ModelAnswer } from '@belay/contracts';
import type { Models } from '@belay/models';
import { formatUsd } from '../views/format.ts';

/** What all the model calls of one command cost: the agents', the customers' and the judges'. */
export class Spending {
  readonly #maxUsd: number | undefined;
  readonly #refusal = new AbortController();
  #usd = 0;
  #isPriced = true;

  constructor(maxUsd: number | undefined) {
    this.#maxUsd = maxUsd;
  }

  /** Null once any call had no known price. */
  get usd(): number | null {
    return this.#isPriced ? this.#usd : null;
  }

  /** Fires when a call is refused. Its reason is a sentence. */
  get exhausted(): AbortSignal {
    return this.#refusal.signal;
  }

  /** Many trials share the result, so closing it does nothing. */
  metered(models: Models): Models {
    return {
      ...models,
      complete: async (config, prompt, options): Promise<ModelAnswer> => {
        const max = this.#maxUsd;
        if (max !== undefined && (await models.estimateUsd(config, prompt)) === null)
          this.#refusal.abort(
            `--max-usd cannot be kept, since the model "${config.name}" has no known price. Give it a price in belay.yaml.`,
          );
        if (max !== undefined && this.#usd >= max)
          this.#refusal.abort(`The limit of ${formatUsd(max)} was reached.`);
        if (this.exhausted.aborted)
          return {
            ok: false,
            model: config.name,
            failure: { kind: 'setup', message: String(this.exhausted.reason) },
          };
        const answer = await models.complete(config, prompt, options);
        this.#usd += answer.charge?.usd ?? 0;
        this.#isPriced &&= answer.charge?.usd !== null;
        return answer;
      },
      close: () => Promise.resolve(),
    };
  }
}
