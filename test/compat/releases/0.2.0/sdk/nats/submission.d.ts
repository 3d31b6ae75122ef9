import { type PublicClient } from '../../../bus/src/index.js';
import { type Intent, type PublishedSummary } from '../../../contracts/src/index.js';
import { BelayError } from '../client/belay-error.js';
export declare class IntentRejectedError extends BelayError {
    readonly name: string;
    get transient(): boolean;
}
export declare function decode(payload: Uint8Array): unknown;
export declare class Submission {
    unsent: string | undefined;
    constructor(client: PublicClient, intent: Intent & {
        readonly id: string;
    });
    settle(until: 'accepted' | 'ended', signal: AbortSignal, untilAccepted: AbortSignal): Promise<PublishedSummary>;
}
