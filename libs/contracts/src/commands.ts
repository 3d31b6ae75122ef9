// What workers tell the ledger about a run. Each is safe to repeat.
import { z } from 'zod';
import { decimal } from './definition.ts';
import { jsonObject } from './json.ts';
import { compaction, modelAnswer, outputReading, replyCap } from './model.ts';
import { toolOutcome } from './tool.ts';
import { verdict } from './verdict.ts';

const attempt = z.int().positive();

/** `answerId` names one call of a model, so that a resend is told from a duplicate call. */
const modelCallOfStep = { step: z.int().positive(), attempt, answerId: z.string() };

export const claimModel = z.object({
  ...modelCallOfStep,
  estimateUsd: decimal,
  /** The planner can ask for a shorter reply, so an estimate that can never fit is refused without ending the run. */
  canShrink: z.boolean().optional(),
});
export type ClaimModel = z.infer<typeof claimModel>;

export const recordAnswer = z.object({
  ...modelCallOfStep,
  ...outputReading.shape,
  use: z.string(),
  /** Why that model. */
  reason: z.string().optional(),
  /** How many compactions the prompt had been through. */
  compactions: z.int().nonnegative().optional(),
  /** With an overflow: a cut that makes another try worth while. */
  compaction: compaction.optional(),
  promptHash: z.string(),
  cap: replyCap.optional(),
  durationMs: z.number().nonnegative(),
  answer: modelAnswer,
});
export type RecordAnswer = z.infer<typeof recordAnswer>;

export const recordCompaction = z.object({
  step: z.int().positive(),
  compactions: z.int().nonnegative(),
  compaction,
});
export type RecordCompaction = z.infer<typeof recordCompaction>;

export const retake = z.object({ taskId: z.string(), takeId: z.string() });
export type Retake = z.infer<typeof retake>;

export const recordVerdicts = z.object({ verdicts: z.array(verdict) });

/** A planner's report, with the guard's verdicts on the calls in it. */
export const recordCheckedAnswer = recordVerdicts.extend({
  report: recordAnswer,
  /** The `seq` of the last stored event that the guard had seen. */
  after: z.int().nonnegative(),
});
export type RecordCheckedAnswer = z.infer<typeof recordCheckedAnswer>;

/** `claimant` names one delivery of the work, not a process: a process may be handed the same work twice. */
const claimedAttempt = { callId: z.string(), attempt, claimant: z.string() };

/** `tool` is the one that the work named, so that no executor claims a call that belongs to another pool. */
export const claimCall = z.object({ ...claimedAttempt, tool: z.string().optional() });
export type ClaimCall = z.infer<typeof claimCall>;

export const recordOutcome = z.object({ ...claimedAttempt, outcome: toolOutcome });
export type RecordOutcome = z.infer<typeof recordOutcome>;

/** A task cannot be finished or recorded, however often it is tried. */
export const giveUp = z.object({
  taskId: z.string(),
  reason: z.string(),
  /** The attempt at a tool call whose outcome could not be recorded. */
  performed: z.object({ ...claimedAttempt, succeeded: z.boolean() }).optional(),
});
export type GiveUp = z.infer<typeof giveUp>;

export const recordRead = z.object({
  taskId: z.string(),
  args: jsonObject,
  outcome: toolOutcome,
  /** What a reconciler's `happened`, or a check's `expect`, made of the result. */
  happened: z.boolean().optional(),
  /** A check's `when` does not hold, so nothing was read. */
  skipped: z.boolean().optional(),
});
export type RecordRead = z.infer<typeof recordRead>;
