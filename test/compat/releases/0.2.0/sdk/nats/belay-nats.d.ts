import { type EventMessage, type PublishedSummary, type SignalReceipt, type SignalReport, type Summary } from '../../../contracts/src/index.js';
import type { AgentName, DeclaredName, IntentFor, OutcomeOf, PublishedRun } from '../agents.js';
import type { CallOptions } from '../client/types.js';
import type { Consumer, EventConsumerOptions, NatsClientOptions, OutcomeConsumerOptions } from './types.js';
export declare class BelayNats {
    constructor(options?: NatsClientOptions);
    submit<Name extends string>(intent: IntentFor<Name>, options?: CallOptions): Promise<PublishedSummary>;
    run<Name extends string>(intent: IntentFor<Name>, options?: CallOptions): Promise<PublishedRun<Name>>;
    sendSignal(report: SignalReport, { signal }?: CallOptions): Promise<SignalReceipt>;
    followRun({ definition, runId }: Pick<Summary, 'definition' | 'runId'>, { signal }?: CallOptions): AsyncGenerator<EventMessage>;
    consumeOutcomes<Name extends string = DeclaredName>(options: Omit<OutcomeConsumerOptions, 'definition'> & {
        readonly definition?: AgentName<Name>;
    }, handler: (outcome: OutcomeOf<Name>) => unknown): Promise<Consumer>;
    consumeEvents({ durable, definition, type }: EventConsumerOptions, handler: (event: EventMessage) => unknown): Promise<Consumer>;
    close(): Promise<void>;
}
