// A run that goes on from a point in another.
import { z } from 'zod';
import { attached } from './attachment.ts';
import { tainted } from './grounding.ts';
import { json, jsonObject } from './json.ts';
import { note } from './memory.ts';
import { compaction, answeredBy, proposedCall } from './model.ts';
import { identifier } from './run.ts';

export const forkRequest = z.strictObject({
  at: z.int().nonnegative().describe('The `seq` of an event of the origin.'),
  version: z.int().positive().optional().describe("By default the origin's."),
  model: identifier.optional().describe('An entry of belay.yaml that the version names.'),
  live: z.boolean().optional().describe('Judge writes as in any run, and do not send them all to review.'),
  id: identifier.optional().describe('The same id always gives the same fork.'),
});
export type ForkRequest = z.infer<typeof forkRequest>;

const message = z.discriminatedUnion('role', [
  z.object({ role: z.literal('user'), text: z.string() }),
  z.object({
    role: z.literal('assistant'),
    ...answeredBy,
    text: z.string(),
    calls: z.array(proposedCall).readonly(),
    echo: jsonObject.optional(),
  }),
  z.object({
    role: z.literal('tool'),
    callId: z.string(),
    tool: z.string(),
    ok: z.boolean(),
    text: z.string(),
    dataFrom: z.int().nonnegative().optional(),
    ...attached,
  }),
]);

const source = z.discriminatedUnion('ok', [
  z.object({ ok: z.literal(true), result: json, shown: json.optional() }),
  z.object({ ok: z.literal(false), error: z.string() }),
]);

/** The turn of a thread that a retry takes up. */
const resumed = z.object({
  turn: z.string(),
  /** The run whose messages come before the retry's in a prompt. */
  after: z.string().nullable(),
  /** How many of the inherited calls the thread's earlier turns hold too. */
  calls: z.int().nonnegative(),
  /** Later turns came first, so its messages begin with a note, and not with the intent. */
  overtaken: z.literal(true).optional(),
});
export type Resumed = z.infer<typeof resumed>;

/** All that a fork or a retry takes over. It is copied, so that the fork's stream folds by itself. */
export const inheritance = z.object({
  /** The run of the origin's thread that came before the origin. */
  after: z.string().nullable(),
  /** As in the origin's `turn_started`. */
  wholeThread: z.literal(true).optional(),
  earlierDoubt: z.literal(true).optional(),
  /** The origin is a child run, so a model wrote its intent. */
  forkOfChild: z.literal(true).optional(),
  resumed: resumed.optional(),
  /** The conversation after the intent. A fork's has new call ids. */
  messages: z.array(message),
  /** Those of `messages`, listed here since that field may be kept by reference. */
  ...attached,
  /** What `run.calls` shows of the origin's calls. */
  calls: z.array(
    z.object({
      tool: z.string(),
      args: jsonObject,
      status: z.enum(['pending', 'ok', 'failed', 'denied', 'unknown']),
      result: json,
      /** The runs that it started. */
      children: z.array(z.string()).optional(),
      /** What it was before each fallback. */
      replaced: z
        .array(z.object({ tool: z.string(), args: jsonObject }))
        .readonly()
        .optional(),
    }),
  ),
  sources: z.record(z.string(), source),
  /** The sources that had not been read again since the last step. */
  stale: z.array(z.string()),
  notes: z.array(note).optional(),
  /** Context and notes as the model was shown them. */
  grounding: z.string().optional(),
  compaction: compaction.optional(),
  stage: z.string().optional(),
  /** False if the last step's checks are to be made. */
  reviewed: z.boolean(),
  tainted,
  /** No user wrote the origin's intent, so it grounds nothing. */
  noUser: z.literal(true).optional(),
});
export type Inheritance = z.infer<typeof inheritance>;
