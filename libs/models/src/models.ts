import type { JsonObject, ModelAnswer, ModelConfig, Prompt, ReplyCap } from '@belay/contracts';
import type { ReplyLimits } from './price.ts';

export interface CallOptions {
  readonly signal: AbortSignal;
  /** Added to the request's `params`. */
  readonly cap?: ReplyCap | undefined;
  /** A schema that the reply must fit, for the server to enforce if it can. */
  readonly output?: JsonObject | undefined;
  /** Each piece of the reply's text as it arrives, without any reasoning. */
  readonly onText?: (text: string) => void;
}

export interface Models {
  /** Makes exactly one attempt, and never throws: retries are decided from the log. */
  complete(config: ModelConfig, prompt: Prompt, options: CallOptions): Promise<ModelAnswer>;
  /** An upper estimate of what `complete` would cost, or null where the price is unknown. */
  estimateUsd(config: ModelConfig, prompt: Prompt): Promise<number | null>;
  /** How a reply's length can be capped, and what it costs. Undefined for a stand-in. */
  replyLimits(config: ModelConfig): Promise<ReplyLimits | undefined>;
  close(): Promise<void>;
}
