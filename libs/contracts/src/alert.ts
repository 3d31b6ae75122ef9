import { z } from 'zod';

export const alertKind = z.enum([
  'run_failed',
  'run_stopped',
  'tool_failed',
  'tool_uncertain',
  'effect_repeated',
  'approval_requested',
  'budget_exhausted',
  'version_rolled_back',
]);
export type AlertKind = z.infer<typeof alertKind>;

export const alertSpec = z.object({
  on: z.array(alertKind),
  webhook: z.object({ url: z.string(), secret: z.string().optional() }),
});
export type AlertSpec = z.infer<typeof alertSpec>;
