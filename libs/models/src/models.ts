import type { ModelAnswer, ModelConfig, Prompt } from '@belay/contracts';

export interface CallOptions {
  readonly signal: AbortSignal;
  /** Each piece of the reply's text as it arrives. */
  readonly onText?: (text: string) => void;
}

export interface Models {
  /** Makes exactly one attempt, and never throws: retries are decided from the log. */
  complete(config: ModelConfig, prompt: Prompt, options: CallOptions): Promise<ModelAnswer>;
  /** An upper estimate of what `complete` would cost, or null where the price is unknown. */
  estimateUsd(config: ModelConfig, prompt: Prompt): Promise<number | null>;
  close(): Promise<void>;
}
