import { type Approval, type ApprovalDecision, type ApprovalDetails, type ApprovalPage, type ApprovalQuery, type AttachedOutcome, type ForkRequest, type Json, type JsonObject, type OutcomeReport, type Replay, type RunEvent, type RunPage, type RunReceipt, type RunQuery, type Session, type SignalReceipt, type SignalReport, type Summary, type ThreadPage, type ThreadQuery, type UndoRequest, type UsageQuery, type VersionUsage } from '../../../contracts/src/index.js';
import type { EndedRun, IntentFor, SessionFor } from '../agents.js';
import { Http } from './http.js';
import type { Caller, CallOptions, CancelOptions, ClientOptions, FollowOptions, SubmitOptions, Trajectory } from './types.js';
export declare class RunClient {
    constructor({ url, key }?: ClientOptions);
    get url(): string;
    me({ signal }?: CallOptions): Promise<Caller>;
    submit<Name extends string>(intent: IntentFor<Name>, options?: SubmitOptions): Promise<Summary>;
    run<Name extends string>(intent: IntentFor<Name>, options?: CallOptions): Promise<EndedRun<Name>>;
    createSession<Name extends string>(request: SessionFor<Name>, options?: CallOptions): Promise<Session>;
    readThread(definition: string, thread: string, query?: Partial<ThreadQuery>): Promise<ThreadPage>;
    listRuns(query?: Partial<RunQuery>): Promise<RunPage>;
    readRun(runId: string, { signal }?: CallOptions): Promise<Trajectory>;
    readContent(runId: string, hash: string): Promise<Json>;
    readAttachment(runId: string, hash: string, { signal }?: CallOptions): Promise<Uint8Array>;
    exportRun(runId: string, { signal }?: CallOptions): AsyncGenerator<Uint8Array>;
    followRun(runId: string, options?: FollowOptions): AsyncGenerator<RunEvent>;
    cancelRun(runId: string, reason?: string, { unlessEnded }?: CancelOptions): Promise<Summary>;
    retryRun(runId: string): Promise<Summary>;
    undoRun(runId: string, request?: UndoRequest): Promise<Summary>;
    recordBusinessOutcome(report: OutcomeReport): Promise<AttachedOutcome>;
    sendSignal(report: SignalReport): Promise<SignalReceipt>;
    readUsage(query?: UsageQuery): Promise<VersionUsage[]>;
    replayRun(runId: string): Promise<Replay>;
    readReceipt(runId: string): Promise<RunReceipt>;
    readPrompt(runId: string, step: number, query?: {
        readonly attempt?: number | undefined;
    }): Promise<JsonObject>;
    forkRun(runId: string, request: ForkRequest): Promise<Summary>;
    listApprovals(query?: Partial<ApprovalQuery>): Promise<ApprovalPage>;
    readApprovalDetails(approvalId: string): Promise<ApprovalDetails>;
    readApproval(approvalId: string): Promise<Approval>;
    decide(approvalId: string, decision: ApprovalDecision): Promise<Approval>;
}
