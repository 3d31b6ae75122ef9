import { z } from 'zod';
import { attachmentList } from './attachment.ts';
import { json, jsonObject } from './json.ts';
import { LIMITS } from './limits.ts';

/** Stands in the place of a result. */
export const TOO_LARGE = `The result is larger than the limit of ${LIMITS.toolResultBytes / 2 ** 20} MiB, so it was not kept.`;

/** For the log: a result that `failedWhen` made an error of, where `error` quotes only its selection. */
const withheld = json.optional();

/** The end of one attempt at a tool call. */
export const toolOutcome = z.discriminatedUnion('status', [
  z.object({
    status: z.literal('ok'),
    result: json,
    /** What the tool said in words, beside its result. */
    text: z.string().optional(),
    /** What the tool's `select` made of the result. */
    selected: json.optional(),
    attachments: attachmentList.optional(),
    ref: z.string().optional(),
  }),
  /** The call surely had no effect. */
  z.object({
    status: z.literal('failed'),
    error: z.string(),
    transient: z.boolean(),
    /** A code tool was not started, since its schema made these of the arguments. */
    parsedArgs: jsonObject.optional(),
    withheld,
    retryAfterMs: z.int().nonnegative().optional(),
  }),
  /** The call may have had its effect. */
  z.object({
    status: z.literal('unknown'),
    error: z.string(),
    /** Set where the tool itself answered with this error, and so has finished. */
    result: json.optional(),
    /** The request stayed open until it could no longer land, and got no reply. */
    unanswered: z.literal(true).optional(),
    withheld,
    retryAfterMs: z.int().nonnegative().optional(),
  }),
]);
export type ToolOutcome = z.infer<typeof toolOutcome>;

/** A call of a command tool that gave a result. The run's workspace must be the one in which it was made. */
export const commandRun = z.object({ callId: z.string(), tool: z.string() });
export type CommandRun = z.infer<typeof commandRun>;

export const readPurpose = z.enum(['lookup', 'reconcile', 'context', 'verify']);
