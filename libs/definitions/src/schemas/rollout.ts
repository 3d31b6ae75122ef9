import { runMeasure, watchList } from '@belay/contracts';
import { z } from 'zod';
import { positiveDuration } from './common.ts';

const outcome = z.strictObject({
  outcome: z.string().min(1).max(256).describe('The name of a business outcome that is wanted.'),
  within: positiveDuration.describe("How long after a thread's start it counts."),
});

export const rolloutSchema = z.strictObject({
  watch: watchList(z.union([runMeasure, outcome]))
    .refine(
      (list) => new Set(list.map((it) => JSON.stringify(it))).size === list.length,
      'lists a measure twice',
    )
    .describe('The measures on which a worse version is rolled back. Default completed.'),
});
