// What Belay answers about the versions that are published.
import { z } from 'zod';
import { trafficShare } from './rollout.ts';

/** Set while a rollout of the definition is running. */
const candidate = z.object({ version: z.int(), traffic: trafficShare }).optional();

export const definitionInfo = z.object({
  name: z.string(),
  version: z.int(),
  hash: z.string(),
  description: z.string().optional(),
  publishedAt: z.string(),
  publishedBy: z.string(),
  candidate,
});
export type DefinitionInfo = z.infer<typeof definitionInfo>;

export const published = z.object({
  definitions: z.array(z.object({ name: z.string(), version: z.int(), changed: z.boolean(), candidate })),
});
export type Published = z.infer<typeof published>;

/** `version` is the last one, which its open runs may still be on. */
export const retired = z.object({ name: z.string(), version: z.int() });
export type Retired = z.infer<typeof retired>;
