// `belay-harness/nats`
export type { NatsFiles } from '@belay/bus';
export type { EventMessage, EventStub, OutcomeMessage, PublishedSummary, Rejection } from '@belay/contracts';
export { BelayNats } from './nats/belay-nats.ts';
export { IntentRejectedError } from './nats/submission.ts';
export type * from './nats/types.ts';
export { SignalRejectedError } from './nats/signal-sending.ts';
