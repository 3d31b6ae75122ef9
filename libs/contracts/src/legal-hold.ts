// A legal hold keeps runs from erasure and from retention. It has nothing to do with the holds of a budget.
import { z } from 'zod';
import { actor } from './control.ts';
import { envelope, eventBody, storedEvent, timestamp } from './events/envelope.ts';
import { identifier } from './run.ts';

const REASON_LENGTH = 500;

export const legalHoldRequest = z
  .strictObject({
    subject: identifier.optional().describe('What `privacy.subject` comes to for the person.'),
    runId: identifier.optional(),
    reason: z.string().max(REASON_LENGTH).optional().describe('It is kept, so it must name nobody.'),
  })
  .refine(
    ({ subject, runId }) => (subject === undefined) !== (runId === undefined),
    'give either subject or runId',
  );
export type LegalHoldRequest = z.infer<typeof legalHoldRequest>;

const placement = {
  legalHoldId: z.string(),
  /** The run that it names. Absent for a legal hold on a person. */
  runId: z.string().optional(),
  reason: z.string().optional(),
  by: z.string(),
};

export const legalHoldRecord = z.object({
  ...placement,
  at: timestamp,
  released: z.object({ by: z.string(), at: timestamp }).optional(),
});

export const legalHold = legalHoldRecord.extend({
  /** The log does not hold it, so it is read from a run: it is absent after the release, and if no run was found. */
  subject: z.string().optional(),
});
export type LegalHold = z.infer<typeof legalHold>;

/** `runs` are those that it keeps so far. */
export const placedLegalHold = legalHold.extend({ runs: z.array(z.string()) });
export type PlacedLegalHold = z.infer<typeof placedLegalHold>;

const runIds = z.array(z.string());

export const legalHoldChange = z.discriminatedUnion('type', [
  /** `subjectHash` is keyed, since the event outlasts the person's data. `maskedHashes` are of its forms that are masked in part. */
  eventBody('legal_hold_placed', {
    ...placement,
    subjectHash: z.string().optional(),
    maskedHashes: z.array(z.string()).optional(),
    runIds,
  }),
  eventBody('legal_hold_released', { legalHoldId: z.string(), by: z.string() }),
]);
export type LegalHoldChange = z.infer<typeof legalHoldChange>;

/** Of the stream `legal-holds`. */
export const legalHoldEventBody = z.discriminatedUnion('type', [
  ...legalHoldChange.options,
  /** No legal hold keeps these runs, and none that is placed later will. */
  eventBody('clearance_given', { erasureId: z.string(), runIds }),
  eventBody('clearance_closed', { erasureId: z.string() }),
]);
export type LegalHoldEventBody = z.infer<typeof legalHoldEventBody>;
export const legalHoldEvent = storedEvent(legalHoldEventBody, envelope.extend({ stream: z.string() }));
export type LegalHoldEvent = z.infer<typeof legalHoldEvent>;

export const legalHoldRequests = {
  /** A resend with the same `legalHoldId` places nothing more. */
  place_legal_hold: {
    request: z.object({ legalHoldId: z.string(), request: legalHoldRequest, actor }),
    reply: placedLegalHold,
  },
  release_legal_hold: { request: z.object({ legalHoldId: z.string(), actor }), reply: legalHold },
  list_legal_holds: { request: z.object({}), reply: z.array(legalHold) },
} as const;
