import {
  approval,
  approvalDetails,
  approvalPage,
  attachedOutcome,
  callerInfo,
  hasEnded,
  json,
  jsonObject,
  replay,
  runPage,
  runReceipt,
  session,
  signalReceipt,
  summary,
  threadPage,
  type Approval,
  type ApprovalDecision,
  type ApprovalDetails,
  type ApprovalPage,
  type ApprovalQuery,
  type AttachedOutcome,
  type ForkRequest,
  type Intent,
  type Json,
  type JsonObject,
  type OutcomeReport,
  type Replay,
  type RunEvent,
  type RunPage,
  type RunReceipt,
  type RunQuery,
  type Session,
  type SignalReceipt,
  type SignalReport,
  type SessionRequest,
  type Summary,
  type ThreadPage,
  type ThreadQuery,
  type UndoRequest,
  type UsageQuery,
  type VersionUsage,
} from '@belay/contracts';
import type { EndedRun, IntentFor, SessionFor } from '../agents.ts';
import { followRun } from './follow.ts';
import { Http } from './http.ts';
import { trajectory, usageList } from './replies.ts';
import type {
  Caller,
  CallOptions,
  CancelOptions,
  ClientOptions,
  FollowOptions,
  SubmitOptions,
  Trajectory,
} from './types.ts';

const DEFAULT_URL = 'http://127.0.0.1:7400';
const RUNS = 'agent-runs';

/** The part of `BelayClient` that starts, reads and decides runs. */
export class RunClient {
  protected readonly http: Http;

  constructor({ url, key }: ClientOptions = {}) {
    this.http = new Http(url ?? (process.env['BELAY_URL'] || DEFAULT_URL), key ?? process.env['BELAY_KEY']);
  }

  get url(): string {
    return this.http.url;
  }

  me({ signal }: CallOptions = {}): Promise<Caller> {
    return this.http.json(callerInfo, { path: ['me'], signal });
  }

  /** Starts a run. An intent with an `id` is safe to send again. */
  submit<Name extends string>(intent: IntentFor<Name>, options?: SubmitOptions): Promise<Summary>;
  submit(intent: Intent, { wait, signal }: SubmitOptions = {}): Promise<Summary> {
    return this.http.json(summary, { method: 'POST', path: [RUNS], query: { wait }, body: intent, signal });
  }

  /** Starts a run and waits for its end, through any wait for a person. Aborting leaves the run going. */
  run<Name extends string>(intent: IntentFor<Name>, options?: CallOptions): Promise<EndedRun<Name>>;
  async run(intent: Intent, { signal }: CallOptions = {}): Promise<Summary> {
    const first = await this.submit(intent, { wait: '10s', signal });
    if (hasEnded(first.status)) return first;
    for await (const event of this.followRun(first.runId, { signal })) {
      if (event.type === 'run_ended') break;
    }
    return this.http.json(summary, { path: [RUNS, first.runId], signal });
  }

  /** A token with which a customer's page can hold one conversation. It ends with this client's key. */
  createSession<Name extends string>(request: SessionFor<Name>, options?: CallOptions): Promise<Session>;
  createSession(request: SessionRequest, { signal }: CallOptions = {}): Promise<Session> {
    return this.http.json(session, { method: 'POST', path: ['sessions'], body: request, signal });
  }

  /** One page of a conversation as its customer sees it, oldest turn first. Fails with status 404 if it has none. */
  readThread(definition: string, thread: string, query: Partial<ThreadQuery> = {}): Promise<ThreadPage> {
    return this.http.json(threadPage, { path: ['threads', definition, thread], query });
  }

  /** One page of runs, newest first. */
  listRuns(query: Partial<RunQuery> = {}): Promise<RunPage> {
    return this.http.json(runPage, { path: [RUNS], query });
  }

  readRun(runId: string, { signal }: CallOptions = {}): Promise<Trajectory> {
    return this.http.json(trajectory, { path: [RUNS, runId], signal });
  }

  /** The whole of a value that an event's `refs` names. */
  readContent(runId: string, hash: string): Promise<Json> {
    return this.http.json(json, { path: [RUNS, runId, 'content', hash] });
  }

  /** The bytes of one of an event's `attachments`. */
  readAttachment(runId: string, hash: string, { signal }: CallOptions = {}): Promise<Uint8Array> {
    return this.http.bytes({ path: [RUNS, runId, 'attachments', hash], signal });
  }

  /** The bytes of a run's export: JSON Lines that `belay verify` checks. */
  exportRun(runId: string, { signal }: CallOptions = {}): AsyncGenerator<Uint8Array> {
    return this.http.stream({ path: [RUNS, runId, 'export'], signal });
  }

  /** Each event once and in order, as it happens, up to `run_ended`. A lost connection is resumed. */
  followRun(runId: string, options: FollowOptions = {}): AsyncGenerator<RunEvent> {
    return followRun(this.http, runId, options);
  }

  cancelRun(runId: string, reason?: string, { unlessEnded }: CancelOptions = {}): Promise<Summary> {
    const body = { reason, unlessEnded };
    return this.http.json(summary, { method: 'POST', path: [RUNS, runId, 'cancel'], body });
  }

  /** Goes on with a run that failed or stopped, and gives the new run. Safe to send again. */
  retryRun(runId: string): Promise<Summary> {
    return this.http.json(summary, { method: 'POST', path: [RUNS, runId, 'retry'], body: {} });
  }

  /** Undoes the writes of a run that has ended, and gives the run that does it. Asking again undoes nothing twice. */
  undoRun(runId: string, request: UndoRequest = {}): Promise<Summary> {
    return this.http.json(summary, { method: 'POST', path: [RUNS, runId, 'undo'], body: request });
  }

  /** Attaches a business outcome to its run. Safe to send again; fails with status 404 for an unknown `ref`. */
  recordBusinessOutcome(report: OutcomeReport): Promise<AttachedOutcome> {
    return this.http.json(attachedOutcome, { method: 'POST', path: ['business-outcomes'], body: report });
  }

  /** Answers the calls that wait for its event and key, now or within seven days. Safe to send again. */
  sendSignal(report: SignalReport): Promise<SignalReceipt> {
    return this.http.json(signalReceipt, { method: 'POST', path: ['signals'], body: report });
  }

  /** Runs and cost beside business outcomes, for each definition version. */
  async readUsage(query: UsageQuery = {}): Promise<VersionUsage[]> {
    return (await this.http.json(usageList, { path: ['usage'], query })).usage;
  }

  /** Derives a run again from its log. `difference` is null if everything agrees. */
  replayRun(runId: string): Promise<Replay> {
    return this.http.json(replay, { path: [RUNS, runId, 'replay'] });
  }

  /** What is left of an erased run, for which every other method throws a 410. */
  readReceipt(runId: string): Promise<RunReceipt> {
    return this.http.json(runReceipt, { path: [RUNS, runId, 'receipt'] });
  }

  /** The body of a step's request to the model, as it was sent. Steps and attempts count from 1. */
  readPrompt(
    runId: string,
    step: number,
    query: { readonly attempt?: number | undefined } = {},
  ): Promise<JsonObject> {
    return this.http.json(jsonObject, { path: [RUNS, runId, 'prompts', String(step)], query });
  }

  /** Starts a run that goes on from the last whole step at or before the event `at`. */
  forkRun(runId: string, request: ForkRequest): Promise<Summary> {
    return this.http.json(summary, { method: 'POST', path: [RUNS, runId, 'fork'], body: request });
  }

  /** One page of approvals: the pending ones, unless `status` says otherwise. */
  listApprovals(query: Partial<ApprovalQuery> = {}): Promise<ApprovalPage> {
    return this.http.json(approvalPage, { path: ['approvals'], query });
  }

  /** The tool's description and schema, the reasons in plain words and, with `runs:read`, what led to the call. */
  readApprovalDetails(approvalId: string): Promise<ApprovalDetails> {
    return this.http.json(approvalDetails, { path: ['approvals', approvalId, 'details'] });
  }

  readApproval(approvalId: string): Promise<Approval> {
    return this.http.json(approval, { path: ['approvals', approvalId] });
  }

  /** Fails with status 409 if the approval is no longer pending. */
  decide(approvalId: string, decision: ApprovalDecision): Promise<Approval> {
    return this.http.json(approval, { method: 'POST', path: ['approvals', approvalId], body: decision });
  }
}
