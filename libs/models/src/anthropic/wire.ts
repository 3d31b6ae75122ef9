// The parts of Anthropic's Messages API that Belay reads.
import { z } from 'zod';
import { json } from '@belay/contracts';
import type { ReportedUsage } from '../format.ts';
import { costIn, reportedUsage, wireCost } from '../reading.ts';

const text = z.string().nullish();
/** An oddity in a field that is only informative must not lose the reply. */
const count = z.int().nonnegative().optional().catch(undefined);

const wireBlock = z.object({
  type: z.string(),
  text,
  thinking: text,
  signature: text,
  data: text,
  id: text,
  name: text,
  input: json.optional(),
});
export type WireBlock = z.infer<typeof wireBlock>;

const wireUsage = z.object({
  ...wireCost,
  input_tokens: count,
  cache_creation_input_tokens: count,
  cache_read_input_tokens: count,
  output_tokens: count,
  output_tokens_details: z.object({ thinking_tokens: count }).optional().catch(undefined),
  speed: z.string().optional().catch(undefined),
});
export type WireUsage = z.infer<typeof wireUsage>;

const wireMessage = z.object({
  content: z.array(wireBlock).nullish(),
  stop_reason: text,
  usage: wireUsage.optional().catch(undefined),
});
export type WireMessage = z.infer<typeof wireMessage>;

const wireDelta = z.object({ text, thinking: text, signature: text, partial_json: text, stop_reason: text });
export type WireDelta = z.infer<typeof wireDelta>;

/** One schema serves a whole message and an event. */
export const wirePayload = wireMessage.extend({
  type: text,
  message: wireMessage.optional().catch(undefined),
  index: count,
  content_block: wireBlock.nullish(),
  delta: wireDelta.nullish(),
  error: json.optional(),
});
export type WirePayload = z.infer<typeof wirePayload>;

export function usageIn(usage: WireUsage): ReportedUsage | null {
  const { cache_read_input_tokens: read = 0, cache_creation_input_tokens: written = 0 } = usage;
  if (usage.input_tokens === undefined) return null;
  return reportedUsage({
    // This API's own count leaves out what the cache read or took in.
    inputTokens: usage.input_tokens + read + written,
    outputTokens: usage.output_tokens ?? 0,
    cachedTokens: read,
    cacheWriteTokens: written,
    reasoningTokens: usage.output_tokens_details?.thinking_tokens,
    costUsd: costIn(usage),
    tier: usage.speed,
  });
}
