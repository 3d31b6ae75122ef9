// What one provider API must supply. Formats are pure; the network, time and prices are handled around them.
import type { JsonObject, ModelConfig, ModelReply, Prompt, Usage } from '@belay/contracts';

export interface ReportedUsage extends Usage {
  /** Part of `inputTokens`, and dearer than the rest with some providers. */
  readonly cacheWriteTokens?: number;
  /** What the provider says that it billed. */
  readonly costUsd?: number;
  /** The `service_tier` that served the request. */
  readonly tier?: string;
}

/** Assembles one reply from a response body. `push` and `end` throw a `ProblemError` if they cannot. */
export interface ReplyReader {
  push(bytes: Uint8Array): void;
  /** The server has said that nothing more will come. */
  readonly done: boolean;
  /** The model has finished, though its usage may be still to come. */
  readonly finished: boolean;
  /** So far. A failed attempt may have cost something too. */
  readonly usage: ReportedUsage | null;
  /** The size of all that the model has written so far, by which a usage that is not reported is judged. */
  readonly outputBytes: number;
  end(): ModelReply;
}

export interface Format {
  /** Below the base URL. */
  readonly path: string;
  request(config: ModelConfig, model: string, prompt: Prompt): JsonObject;
  reader(prompt: Prompt, onText: (text: string) => void): ReplyReader;
}
