import { type PublicClient } from '../../../bus/src/index.js';
import { type SignalReceipt, type SignalReport } from '../../../contracts/src/index.js';
import { BelayError } from '../client/belay-error.js';
export declare class SignalRejectedError extends BelayError {
    readonly name: string;
    get transient(): boolean;
}
export declare function sendUntilAnswered(client: PublicClient, report: SignalReport, ending: AbortSignal): Promise<SignalReceipt>;
