import { z } from 'zod';
import { budgetSpec, decimal } from './definition.ts';
import { LIMITS } from './limits.ts';
import { pageSize } from './run.ts';

/** An amount to take from a budget. `key` is empty where the budget has one limit for all. */
export const spend = z.object({ budget: z.string(), key: z.string(), amount: decimal });
export type Spend = z.infer<typeof spend>;

/** A reservation: one entry in the stream of this budget, key and window. */
export const hold = spend.extend({
  window: z.string(),
  holdId: z.int().nonnegative(),
  /** What the budget's own events hold in place of `key`, since they outlast an erasure. */
  hiddenKey: z.string().optional(),
});
export type Hold = z.infer<typeof hold>;

export const budgetUse = z.object({
  ...budgetSpec.shape,
  key: z.string().nullable(),
  window: z.string(),
  /** Spent, or held for calls that have not ended. */
  used: z.number(),
  remaining: z.number(),
  limit: z.number(),
});
export type BudgetUse = z.infer<typeof budgetUse>;

export const budgetQuery = z.strictObject({ name: z.string().optional(), key: z.string().optional() });
export type BudgetQuery = z.infer<typeof budgetQuery>;

/** `limit` counts the keys of each budget, so that one with many keys hides no other. */
export const budgetPageQuery = budgetQuery.extend({
  order: z.enum(['key', 'used']).default('key'),
  limit: pageSize.default(LIMITS.pageItems),
  cursor: z.string().optional(),
});
export type BudgetPageQuery = z.infer<typeof budgetPageQuery>;

export const budgetPage = z.object({ budgets: z.array(budgetUse), nextCursor: z.string().nullable() });
export type BudgetPage = z.infer<typeof budgetPage>;
