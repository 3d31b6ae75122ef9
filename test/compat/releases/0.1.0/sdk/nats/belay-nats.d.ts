import { type EventMessage, type Intent, type OutcomeMessage, type PublishedSummary, type Summary } from '../../../contracts/src/index.js';
import type { CallOptions } from '../client/types.js';
import type { Consumer, EventConsumerOptions, NatsClientOptions, OutcomeConsumerOptions } from './types.js';
export declare class BelayNats {
    constructor(options?: NatsClientOptions);
    submit(intent: Intent, { signal }?: CallOptions): Promise<PublishedSummary>;
    run(intent: Intent, { signal }?: CallOptions): Promise<PublishedSummary>;
    followRun({ definition, runId }: Pick<Summary, 'definition' | 'runId'>, { signal }?: CallOptions): AsyncGenerator<EventMessage>;
    consumeOutcomes({ durable, definition, concurrency }: OutcomeConsumerOptions, handler: (outcome: OutcomeMessage) => unknown): Promise<Consumer>;
    consumeEvents({ durable, definition, type }: EventConsumerOptions, handler: (event: EventMessage) => unknown): Promise<Consumer>;
    close(): Promise<void>;
}
