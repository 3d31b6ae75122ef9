// How the length of a reply is bounded on the wire.
import { isJsonObject, type Environment, type ModelConfig } from '@belay/contracts';
import { resolveOrEmpty } from './settings.ts';

export interface ReplyBound {
  /** The fields of the request that hold the bound. */
  readonly fields: readonly string[];
  /** For each choice: what `params` states, or else a length that such a model accepts. */
  readonly tokens: number;
  /** Whether the request has the bound already, from `params`. */
  readonly stated: boolean;
  /** Each is paid for, though only the first is read. */
  readonly choices: number;
}

const FIELDS = {
  chat: ['max_completion_tokens', 'max_tokens'],
  responses: ['max_output_tokens'],
  anthropic: ['max_tokens'],
} as const;

const OPENAI_HOST = /^https:\/\/([\w-]+\.)*(openai\.com|openai\.azure\.com)[:/]/i;
/** These refuse `max_tokens`, also through a proxy, and spend part of the bound on reasoning. */
const OPENAI_REASONER = /^(openai\/)?(o\d|gpt-[5-9])/i;
/** These refuse a bound above 4,096. */
const SHORT_WINDED = /gpt-3\.?5|gpt-4(-|$)|gpt-4o-2024-05|claude-3-(haiku|sonnet|opus)/i;

export function replyBoundOf(config: ModelConfig, environment: Environment): ReplyBound {
  const { params, api } = config;
  const choices = Math.ceil(positive(params.n) ?? 1);
  const fields = FIELDS[api].filter((field) => positive(params[field]));
  if (fields.length > 0) {
    // Where two are set, servers differ in which one they heed.
    const tokens = Math.ceil(Math.max(...fields.map((field) => positive(params[field]) ?? 0)));
    return { fields, tokens, stated: true, choices };
  }
  const model = resolveOrEmpty(config.model, environment);
  // Mistral refuses the newer name, and Ollama ignores it.
  const takesNewerName =
    OPENAI_REASONER.test(model) || OPENAI_HOST.test(`${resolveOrEmpty(config.baseUrl, environment)}/`);
  return {
    fields: [api === 'chat' && !takesNewerName ? 'max_tokens' : FIELDS[api][0]],
    tokens: defaultReplyTokens(config, model),
    stated: false,
    choices,
  };
}

/** `model` is the resolved name. */
export function defaultReplyTokens({ api, params: { thinking } }: ModelConfig, model: string): number {
  if (SHORT_WINDED.test(model)) return 4096;
  if (api !== 'anthropic') return OPENAI_REASONER.test(model) ? 16_384 : 8192;
  // Thinking counts toward the bound, which must be above any budget for it.
  const budget = isJsonObject(thinking) ? positive(thinking.budget_tokens) : undefined;
  return budget === undefined ? 16_384 : budget + 8192;
}

function positive(value: unknown): number | undefined {
  return typeof value === 'number' && value > 0 ? value : undefined;
}
