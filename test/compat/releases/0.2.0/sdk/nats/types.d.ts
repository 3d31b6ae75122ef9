import type { NatsFiles } from '../../../bus/src/index.js';
import type { Logger, RunEventType } from '../../../contracts/src/index.js';
export interface NatsClientOptions {
    readonly url?: string | undefined;
    readonly files?: NatsFiles | undefined;
    readonly patienceMs?: number | undefined;
    readonly logger?: Logger | undefined;
}
export interface ConsumerOptions {
    readonly durable: string;
    readonly definition?: string;
}
export interface OutcomeConsumerOptions extends ConsumerOptions {
    readonly concurrency?: number;
}
export interface EventConsumerOptions extends ConsumerOptions {
    readonly type?: RunEventType;
}
export interface Consumer {
    stop(): Promise<void>;
}
