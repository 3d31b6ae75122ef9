// The pinned form of an entry under `models` in belay.yaml.
import { z } from 'zod';
import { jsonObject } from './json.ts';

/** USD per million tokens. */
const modelPrice = z.object({
  input: z.number().nonnegative(),
  output: z.number().nonnegative(),
  cachedInput: z.number().nonnegative().optional(),
  cacheWrite: z.number().nonnegative().optional(),
});
export type ModelPrice = z.infer<typeof modelPrice>;

export const modelApi = z.enum(['chat', 'responses', 'anthropic']);

export const modelConfig = z.object({
  /** Its key under `models` in belay.yaml. */
  name: z.string(),
  // These four may hold `${VAR}`, which only the planner resolves.
  model: z.string(),
  baseUrl: z.string(),
  apiKey: z.string().optional(),
  headers: z.record(z.string(), z.string()).optional(),
  api: modelApi,
  stream: z.boolean(),
  params: jsonObject,
  price: modelPrice.optional(),
  timeoutMs: z.int().positive(),
  attempts: z.int().positive(),
  /** No `retry.attempts` was stated, so an outage is waited out. `attempts` then says when a fallback takes over. */
  untilTimeout: z.literal(true).optional(),
  contextWindow: z.int().positive().optional(),
  /** A script's path inside the definitions folder. */
  standIn: z.string().optional(),
});
export type ModelConfig = z.infer<typeof modelConfig>;
