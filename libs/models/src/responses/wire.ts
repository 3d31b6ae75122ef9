// The parts of the Responses API that Belay reads.
import { z } from 'zod';
import { json, jsonObject } from '@belay/contracts';
import type { ReportedUsage } from '../format.ts';
import { costIn, reportedUsage, wireCost } from '../reading.ts';

const text = z.string().nullish();
/** An oddity in a field that is only informative must not lose the reply. */
const count = z.int().nonnegative().optional().catch(undefined);
const parts = z.array(z.object({ type: text, text, refusal: text })).nullish();

/** A message, a function call or a piece of reasoning. */
export const wireItem = z.object({
  type: z.string(),
  id: text,
  status: text,
  phase: text,
  content: parts,
  summary: parts,
  encrypted_content: text,
  call_id: text,
  name: text,
  arguments: json.optional(),
});
export type WireItem = z.infer<typeof wireItem>;

const wireUsage = z.object({
  ...wireCost,
  input_tokens: z.int().nonnegative(),
  output_tokens: count,
  total_tokens: count,
  input_tokens_details: z.object({ cached_tokens: count, cache_write_tokens: count }).nullish(),
  output_tokens_details: z.object({ reasoning_tokens: count }).nullish(),
});

export const wireResponse = z.object({
  status: text,
  output: z.array(jsonObject).nullish(),
  incomplete_details: z.object({ reason: text }).nullish(),
  error: json.optional(),
  service_tier: text.catch(undefined),
  usage: wireUsage.nullish().catch(undefined),
});
export type WireResponse = z.infer<typeof wireResponse>;

export const wireEvent = z.object({
  type: text,
  delta: text.catch(undefined),
  output_index: count,
  item: jsonObject.nullish(),
  response: wireResponse.nullish(),
  error: json.optional(),
});

export function usageIn({ usage, service_tier: tier }: WireResponse): ReportedUsage | null {
  if (!usage) return null;
  return reportedUsage({
    inputTokens: usage.input_tokens,
    outputTokens: usage.output_tokens ?? 0,
    totalTokens: usage.total_tokens,
    cachedTokens: usage.input_tokens_details?.cached_tokens,
    reasoningTokens: usage.output_tokens_details?.reasoning_tokens,
    cacheWriteTokens: usage.input_tokens_details?.cache_write_tokens,
    costUsd: costIn(usage),
    tier: tier ?? undefined,
  });
}
