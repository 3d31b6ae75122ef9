// What workers tell the ledger about a run. Each is safe to repeat.
import { z } from 'zod';
import { decimal } from './definition.ts';
import { jsonObject } from './json.ts';
import { modelAnswer } from './model.ts';
import { toolOutcome } from './tool.ts';
import { verdict } from './verdict.ts';

const attempt = z.int().positive();

/** `answerId` names one call of a model, so that a resend is told from a duplicate call. */
const modelCallOfStep = { step: z.int().positive(), attempt, answerId: z.string() };

export const claimModel = z.object({ ...modelCallOfStep, estimateUsd: decimal });
export type ClaimModel = z.infer<typeof claimModel>;

export const recordAnswer = z.object({
  ...modelCallOfStep,
  use: z.string(),
  promptHash: z.string(),
  durationMs: z.number().nonnegative(),
  answer: modelAnswer,
});
export type RecordAnswer = z.infer<typeof recordAnswer>;

export const recordVerdicts = z.object({ verdicts: z.array(verdict) });
export type RecordVerdicts = z.infer<typeof recordVerdicts>;

/** `claimant` names one delivery of the work, not a process: a process may be handed the same work twice. */
export const claimCall = z.object({ callId: z.string(), attempt, claimant: z.string() });
export type ClaimCall = z.infer<typeof claimCall>;

export const recordOutcome = z.object({ ...claimCall.shape, outcome: toolOutcome });
export type RecordOutcome = z.infer<typeof recordOutcome>;

export const recordRead = z.object({
  taskId: z.string(),
  args: jsonObject,
  outcome: toolOutcome,
  /** What a reconciler's `happened` made of the result. */
  happened: z.boolean().optional(),
});
export type RecordRead = z.infer<typeof recordRead>;
