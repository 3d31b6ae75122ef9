// Reads a provider's error, whether it came with an error status or inside a 200.
import { z } from 'zod';
import { waitAskedBy, type ModelFailure } from '@belay/contracts';
import type { Problem } from './problem.ts';

const text = z.string().optional().catch(undefined);
const code = z.union([z.string(), z.number()]).optional().catch(undefined);

const errorFields = z.object({
  message: text,
  detail: text,
  type: text,
  code,
  status_code: code,
  details: z.object({ error_code: text }).optional().catch(undefined),
  // OpenRouter's own message is often just "Provider returned error"; the cause is here.
  metadata: z.object({ raw: text }).optional().catch(undefined),
});
type ErrorFields = z.infer<typeof errorFields>;

const errorValue = z.union([errorFields, z.string().transform((message): ErrorFields => ({ message }))]);
const wrappedError = z.object({ error: errorValue }).transform(({ error }) => error);
// Gemini puts the usual object in an array.
const errorBody = z.union([wrappedError, z.tuple([wrappedError]).transform(([error]) => error), errorValue]);

const OUT_OF_CREDIT =
  /insufficient_quota|credit_balance_exhausted|billing_(hard_limit|error)|spend_limit_reached/;
/** Groq reports a model's malformed call as a 400, though the request was sound and another sample may be too. */
const WORTH_RETRYING = /rate_limit|slow_down|tool_use_failed/;
const REQUEST_AT_FAULT =
  /invalid_(request|api_key|prompt)|authentication|permission|not_found|content_filter|_policy|data_residency/;
const OVERFLOW_CODE = /context_length_exceeded|too_many_prompt_tokens|exceed_context_size/;
/** No code for this is common to all providers, so their wording has to serve. */
const OVERFLOW_WORDING = [
  /max(imum)? (context|prompt|model) length/i,
  /exceed(s|ed)? (the )?(model's |available )?context (window|size|length|limit)/i,
  /context (window|size|length) (has been |was |is )?exceed/i,
  /(prompt|input|all messages) (is )?too long/i,
  /input token count.{0,40}exceeds/i,
  /reduce the length of the messages/i,
  /greater than the context length/i,
];

const MAX_RETRY_AFTER_MS = 86_400_000;

export interface ErrorResponse {
  readonly status: number;
  /** Empty for a header that is absent. */
  readonly header: (name: string) => string;
  readonly body: string;
}

export function classifyResponse({ status, header, body }: ErrorResponse, nowMs: number): Problem {
  const error = errorBody.safeParse(parseOrKeep(body)).data ?? {};
  const retryAfterMs = retryAfter(header, nowMs) ?? retryDelayIn(body);
  return {
    kind: kindOf(error, status),
    what: status < 400 ? `answered ${status}, a redirect, which is not followed` : `answered ${status}`,
    detail: wordsOf(error) || body,
    status,
    ...(retryAfterMs !== undefined && { retryAfterMs }),
  };
}

/** `source` is the text that the error was parsed from, quoted if the error holds no message. */
export function classifyReportedError(reported: unknown, source: string): Problem {
  const error = errorBody.safeParse(reported).data ?? {};
  const status = [error.status_code, error.code]
    .map(Number)
    .find((value) => Number.isInteger(value) && value >= 400 && value < 600);
  const retryAfterMs = retryDelayIn(source);
  return {
    kind: kindOf(error, status),
    what: `reported ${status === undefined ? 'an error' : `error ${status}`} in its reply`,
    detail: wordsOf(error) || source,
    ...(status !== undefined && { status }),
    ...(retryAfterMs !== undefined && { retryAfterMs }),
  };
}

function kindOf(error: ErrorFields, status: number | undefined): ModelFailure['kind'] {
  const codes = `${error.type ?? ''} ${error.code ?? ''} ${error.details?.error_code ?? ''}`;
  if (status === 402 || OUT_OF_CREDIT.test(codes)) return 'permanent';
  // Before the wording: a limit on tokens per minute also asks for a shorter prompt.
  if (status === 429) return 'transient';
  const words = wordsOf(error);
  if (
    status === 413 ||
    OVERFLOW_CODE.test(codes) ||
    OVERFLOW_WORDING.some((wording) => wording.test(words))
  ) {
    return 'overflow';
  }
  if (WORTH_RETRYING.test(codes)) return 'transient';
  if (status === undefined) return REQUEST_AT_FAULT.test(codes) ? 'permanent' : 'transient';
  return status === 408 || status === 409 || status >= 500 ? 'transient' : 'permanent';
}

function wordsOf({ message, detail, metadata }: ErrorFields): string {
  return [message || detail, metadata?.raw].filter(Boolean).join(': ');
}

function parseOrKeep(body: string): unknown {
  try {
    return JSON.parse(body);
  } catch {
    return body;
  }
}

/** Gemini asks for its wait in the body. The text is searched, since a router passes that body on inside a string. */
function retryDelayIn(body: string): number | undefined {
  const seconds = /retryDelay\\*"\s*:\s*\\*"(\d+(?:\.\d+)?)s/.exec(body)?.[1];
  return seconds === undefined ? undefined : Math.min(Math.ceil(Number(seconds) * 1000), MAX_RETRY_AFTER_MS);
}

function retryAfter(read: ErrorResponse['header'], nowMs: number): number | undefined {
  const exact = read('retry-after-ms');
  const ms = /^\d+(\.\d+)?$/.test(exact) ? Math.ceil(Number(exact)) : waitAskedBy(read('retry-after'), nowMs);
  return ms === undefined ? undefined : Math.min(ms, MAX_RETRY_AFTER_MS);
}
