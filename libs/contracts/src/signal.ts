// An event in the world that runs may wait for.
import { z } from 'zod';
import { actor } from './control.ts';
import { withinDefinitions } from './access.ts';
import { eventName } from './definition.ts';
import { LIMITS } from './limits.ts';
import { boundedJson, identifier } from './run.ts';

/** A number stands for its digits, so `42` and `"42"` are one key. */
const signalKey = z.union([identifier, z.number()], {
  error: `expected a number, or 1 to ${LIMITS.idLength} characters`,
});

export const signalReport = z.strictObject({
  id: identifier,
  event: eventName,
  key: signalKey,
  data: boundedJson
    .refine(
      (value) => Buffer.byteLength(JSON.stringify(value)) <= LIMITS.signalBytes,
      `is larger than the limit of ${LIMITS.signalBytes} bytes`,
    )
    .optional(),
});
export type SignalReport = z.infer<typeof signalReport>;

export const signalReceipt = z.object({
  id: z.string(),
  event: z.string(),
  key: z.string(),
  receivedAt: z.string(),
  /** How many calls were waiting for it when it came, and the runs of the first 100. */
  calls: z.int().nonnegative(),
  runIds: z.array(z.string()),
});
export type SignalReceipt = z.infer<typeof signalReceipt>;

export const signalRequests = {
  /** With `within`, it answers only runs of those definitions. */
  send_signal: {
    request: z.object({ report: signalReport, within: withinDefinitions, actor }),
    reply: signalReceipt,
  },
} as const;
