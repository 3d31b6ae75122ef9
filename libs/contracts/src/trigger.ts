// What operators and executors are told of triggers.
import { z } from 'zod';
import { namedRead, toolSpec, workspace } from './definition.ts';
import { json, jsonObject } from './json.ts';
import { LIMITS } from './limits.ts';

/** `known` counts those that had a run already. */
export const tally = z.object({ started: z.int(), known: z.int(), refused: z.int() });
export type Tally = z.infer<typeof tally>;

/** The counts are 0 until it has ended. A firing without a list finds one item: itself. */
const firingInfo = z.object({
  firingId: z.string(),
  dueAt: z.string(),
  skippedFrom: z.string().nullable(),
  endedAt: z.string().nullable(),
  found: z.int(),
  ...tally.shape,
  error: z.string().nullable(),
});

export const triggerHistory = z.object({
  lastFiring: firingInfo.nullable(),
  lastError: z.object({ at: z.string(), message: z.string() }).nullable(),
});
export type TriggerHistory = z.infer<typeof triggerHistory>;

export const triggerStatus = z.object({
  /** Its schedule or subject. */
  trigger: z.string(),
  kind: z.enum(['schedule', 'subject']),
  /** `idle` is a subject without NATS. */
  state: z.enum(['live', 'halted', 'idle']),
  nextAt: z.string().nullable(),
  ...triggerHistory.shape,
});
export type TriggerStatus = z.infer<typeof triggerStatus>;

/** All that an executor needs to read a worklist. */
export const listOrder = z.object({
  tool: toolSpec,
  read: namedRead.extend({ items: z.string() }),
  scope: jsonObject,
  workspace: workspace.optional(),
  /** The ledger will mask the items. */
  masked: z.boolean().optional(),
});
export type ListOrder = z.infer<typeof listOrder>;

export const listing = z.union([
  z.object({ items: z.array(json).max(LIMITS.listItems) }),
  z.object({ error: z.string() }),
]);
export type Listing = z.infer<typeof listing>;
