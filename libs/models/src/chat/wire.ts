// What servers really send. One schema serves a whole completion and a chunk, and nearly every field may be absent.
import { z } from 'zod';
import { json, jsonObject } from '@belay/contracts';
import type { ReportedUsage } from '../format.ts';
import { costIn, reportedUsage, wireCost } from '../reading.ts';

const text = z.string().nullish();
/** An oddity in a field that is only informative must not lose the reply. */
const looseText = text.catch(undefined);
const count = z.int().nonnegative().optional().catch(undefined);

const wireUsage = z
  .object({
    ...wireCost,
    prompt_tokens: z.int().nonnegative(),
    completion_tokens: count,
    total_tokens: count,
    cached_tokens: count,
    prompt_cache_hit_tokens: count,
    prompt_tokens_details: z.object({ cached_tokens: count, cache_write_tokens: count }).nullish(),
    completion_tokens_details: z.object({ reasoning_tokens: count }).nullish(),
  })
  .nullish()
  .catch(undefined);

const wireCall = z.object({
  index: z.int().nullish(),
  id: looseText,
  function: z.object({ name: text, arguments: json.optional() }).nullish(),
  extra_content: jsonObject.nullish(),
  thought_signature: text,
});
export type WireCall = z.infer<typeof wireCall>;

const wireMessage = z.object({
  content: z.union([z.string(), z.array(jsonObject)]).nullish(),
  refusal: looseText,
  tool_calls: z.array(wireCall).nullish(),
  reasoning: looseText,
  reasoning_content: text,
  reasoning_details: z.array(jsonObject).nullish(),
  extra_content: jsonObject.nullish(),
  thought_signature: text,
});
export type WireMessage = z.infer<typeof wireMessage>;

const wireChoice = z.object({
  index: z.int().nullish(),
  message: wireMessage.nullish(),
  delta: wireMessage.nullish(),
  finish_reason: text,
  error: json.optional(),
});
export type WireChoice = z.infer<typeof wireChoice>;

export const wirePayload = z.object({
  object: looseText,
  service_tier: looseText,
  choices: z.array(wireChoice).nullish(),
  usage: wireUsage,
  x_groq: z.object({ usage: wireUsage }).nullish(),
  error: json.optional(),
});
export type WirePayload = z.infer<typeof wirePayload>;

export function usageIn(payload: WirePayload): ReportedUsage | null {
  const usage = payload.usage ?? payload.x_groq?.usage;
  if (!usage) return null;
  const input = usage.prompt_tokens_details;
  return reportedUsage({
    inputTokens: usage.prompt_tokens,
    outputTokens: usage.completion_tokens ?? 0,
    totalTokens: usage.total_tokens,
    cachedTokens: input?.cached_tokens || usage.prompt_cache_hit_tokens || usage.cached_tokens,
    reasoningTokens: usage.completion_tokens_details?.reasoning_tokens,
    cacheWriteTokens: input?.cache_write_tokens,
    costUsd: costIn(usage),
    tier: payload.service_tier ?? undefined,
  });
}
