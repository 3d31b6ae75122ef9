// The events of a run that concern its model calls. meanings.ts says what each one means.
import { z } from 'zod';
import { hold } from '../budget.ts';
import { jsonObject } from '../json.ts';
import {
  answeredBy,
  charge,
  finish,
  modelFailure,
  outputEnforced,
  outputReading,
  proposedCall,
  replyCap,
  withheld,
} from '../model.ts';
import { eventBody, timestamp } from './envelope.ts';

const step = z.int().positive();
const attempt = z.int().positive();

/** Set where the instructions hold templates. Without it, they were filled in by 0.1.0, which rounded numbers. */
const exactNumbers = z.literal(true).optional();

export const planning = [
  eventBody('budget_awaited', { step, budget: z.string(), amount: z.string() }),
  eventBody('budget_wait_ended', { step }),
  eventBody('model_claimed', { step, answerId: z.string(), hold, deadline: timestamp }),
  eventBody('model_settled', { answerId: z.string(), usd: z.number() }),
  eventBody('model_selected', { step, ...answeredBy, use: z.string(), reason: z.string() }),
  eventBody('prompt_assembled', {
    step,
    skill: z.string().nullable(),
    skills: z.array(z.string()).optional(),
    promptHash: z.string(),
    cap: replyCap.optional(),
    outputEnforced,
    withheld,
    exactNumbers,
  }),
  eventBody('reasoning', {
    step,
    answerId: z.string(),
    summary: z.string(),
    /** The model's own reasoning, unless its provider wants that back, and so it is in `echo`. */
    thinking: z.string().optional(),
    text: z.string(),
    calls: z.array(proposedCall),
    finish,
    echo: jsonObject.optional(),
    ...outputReading.shape,
    ...charge.shape,
    durationMs: z.number(),
  }),
  eventBody('model_failed', {
    step,
    attempt,
    answerId: z.string(),
    ...answeredBy,
    use: z.string().optional(),
    promptHash: z.string().optional(),
    cap: replyCap.optional(),
    outputEnforced,
    withheld,
    exactNumbers,
    kind: modelFailure.shape.kind,
    /** The entry of belay.yaml that is set aside, since another takes over. */
    gaveUp: z.string().optional(),
    /** Where that entry is only down: when it may be tried again, should the others fail too. */
    downUntil: timestamp.optional(),
    /** The entry that was set aside while it was down, and now takes over. */
    returnsTo: z.string().optional(),
    status: z.int().optional(),
    error: z.string(),
    durationMs: z.number().optional(),
    retryAt: timestamp.optional(),
  }),
  eventBody('cost', {
    step,
    tokens: z.int().nonnegative(),
    usd: z.number().nullable(),
    wasted: z.string().optional(),
    /** Set where this is a child run's total, which that run's own events hold too. */
    childRunId: z.string().optional(),
  }),
  eventBody('repeat_warned', { text: z.string() }),
] as const;
