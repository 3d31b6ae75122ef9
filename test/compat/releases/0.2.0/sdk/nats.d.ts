export type { NatsFiles } from '../../bus/src/index.js';
export type { EventMessage, EventStub, OutcomeMessage, PublishedSummary, Rejection } from '../../contracts/src/index.js';
export { BelayNats } from './nats/belay-nats.js';
export { IntentRejectedError } from './nats/submission.js';
export type * from './nats/types.js';
export { SignalRejectedError } from './nats/signal-sending.js';
