// A call that an outside client makes on the MCP surface, and what it is told.
import { z } from 'zod';
import { json } from './json.ts';
import { LIMITS } from './limits.ts';
import { boundedObject } from './run.ts';

export const mcpCall = z.object({ tool: z.string(), args: boundedObject(LIMITS.intentBytes) });
export type McpCall = z.infer<typeof mcpCall>;

export const mcpAnswer = z.discriminatedUnion('status', [
  z.object({
    status: z.literal('executed'),
    runId: z.string(),
    result: json,
    /** What the caller could not expect, such as an approver's edit. */
    notices: z.array(z.string()).optional(),
  }),
  z.object({
    status: z.literal('pending'),
    runId: z.string(),
    /** `confirmation`: a reconciler or a person must find out whether the call took effect. */
    waitingFor: z.enum(['approval', 'halt', 'confirmation', 'result', 'event', 'time']),
    reason: z.string(),
    approvalId: z.string().optional(),
    expiresAt: z.string().optional(),
  }),
  /** A call that is `refused` was never tried. `runId` is null where no run was started for it. */
  z.object({ status: z.enum(['refused', 'failed']), runId: z.string().nullable(), reason: z.string() }),
]);
export type McpAnswer = z.infer<typeof mcpAnswer>;
