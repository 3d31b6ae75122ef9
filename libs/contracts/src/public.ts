// What other programs send and receive on NATS.
import { z } from 'zod';
import { runEnvelope, runEvent } from './events/run.ts';
import { summary } from './run.ts';
import { signalReceipt } from './signal.ts';

export const STREAMS = {
  intents: 'BELAY_INTENTS',
  outcomes: 'BELAY_OUTCOMES',
  events: 'BELAY_EVENTS',
} as const;

/** Any part may be `*`, to subscribe. */
export const SUBJECTS = {
  intent: (definition: string): string => `belay.intents.${definition}`,
  outcome: (definition: string, runId: string): string => `belay.outcomes.${definition}.${runId}`,
  rejection: (definition: string): string => `belay.outcomes.${definition}.rejected`,
  event: (definition: string, runId: string, type: string): string =>
    `belay.events.${definition}.${runId}.${type}`,
  receipt: (token: string): string => `belay.receipts.${token}`,
  allIntents: 'belay.intents.>',
  allOutcomes: 'belay.outcomes.>',
  allEvents: 'belay.events.>',
  businessOutcomes: 'belay.business-outcomes',
  signals: 'belay.signals',
} as const;

/** An intent or a signal with a token in this header is also answered on `SUBJECTS.receipt(token)`, which no stream keeps. */
export const RECEIPT_HEADER = 'Belay-Receipt';
export const receiptToken = z.string().regex(/^[\w-]{1,128}$/);

/** `intentId` is null if the message had none. */
const rejection = z.object({
  status: z.literal('rejected'),
  intentId: z.string().nullable(),
  /** Only where a business outcome is rejected. */
  outcomeId: z.string().nullable().optional(),
  /** Only where a signal is rejected. */
  signalId: z.string().nullable().optional(),
  reason: z.string(),
});
export type Rejection = z.infer<typeof rejection>;

/** `truncated` marks a summary that was cut to fit one message. The HTTP API has the whole. */
const publishedSummary = summary.extend({ truncated: z.literal(true).optional() });
export type PublishedSummary = z.infer<typeof publishedSummary>;

/** What an outcome subject carries, and a receipt. Only in a receipt may the run be unfinished. */
export const outcomeMessage = z.discriminatedUnion('status', [publishedSummary, rejection]);
export type OutcomeMessage = z.infer<typeof outcomeMessage>;

/** What a signal's receipt subject carries. */
export const signalAnswer = z.union([rejection, signalReceipt]);

/** Stands in for an event that does not fit one message. */
export const eventStub = runEnvelope
  .omit({ refs: true })
  .extend({ type: z.string(), truncated: z.literal(true) });
export type EventStub = z.infer<typeof eventStub>;

export const eventMessage = z.union([eventStub, runEvent]);
export type EventMessage = z.infer<typeof eventMessage>;
