import {
  approval,
  approvalPage,
  budgetPage,
  attachedOutcome,
  definitionVersion,
  entryPage,
  halt,
  hasEnded,
  json,
  jsonObject,
  keptNote,
  keyDetails,
  notePage,
  projectionEntry,
  published,
  rebuild,
  replay,
  retired,
  runPage,
  summary,
  type Approval,
  type ApprovalDecision,
  type ApprovalPage,
  type ApprovalQuery,
  type AttachedOutcome,
  type BudgetPage,
  type BudgetPageQuery,
  type BudgetQuery,
  type BudgetUse,
  type Bundle,
  type DefinitionInfo,
  type DefinitionVersion,
  type EntryPage,
  type EntryQuery,
  type ForkRequest,
  type Halt,
  type HaltRequest,
  type Intent,
  type Json,
  type JsonObject,
  type KeyRequest,
  type KeptNote,
  type KeyDetails,
  type KeyInfo,
  type NotePage,
  type NoteQuery,
  type OutcomeReport,
  type ProjectionEntry,
  type ProjectionStatus,
  type Published,
  type Rebuild,
  type Replay,
  type Retired,
  type RunEvent,
  type RunPage,
  type RunQuery,
  type Summary,
  type TriggerStatus,
  type VersionUsage,
  type UsageQuery,
} from '@belay/contracts';
import { allBudgets } from './budgets.ts';
import { followRun } from './follow.ts';
import { Http } from './http.ts';
import {
  caller,
  definitionList,
  haltList,
  keyList,
  newKey,
  projectionList,
  trajectory,
  triggerList,
  usageList,
} from './replies.ts';
import type {
  Caller,
  CallOptions,
  ClientOptions,
  FollowOptions,
  NewKey,
  SubmitOptions,
  Trajectory,
} from './types.ts';

const DEFAULT_URL = 'http://127.0.0.1:7400';
const RUNS = 'agent-runs';

/** Belay's HTTP API. Every failure is a `BelayError`, except that an aborted call throws its signal's reason. */
export class BelayClient {
  readonly #http: Http;

  constructor({ url, key }: ClientOptions = {}) {
    this.#http = new Http(url ?? (process.env['BELAY_URL'] || DEFAULT_URL), key ?? process.env['BELAY_KEY']);
  }

  get url(): string {
    return this.#http.url;
  }

  me({ signal }: CallOptions = {}): Promise<Caller> {
    return this.#http.json(caller, { path: ['me'], signal });
  }

  /** Starts a run. An intent with an `id` is safe to send again. */
  submit(intent: Intent, { wait, signal }: SubmitOptions = {}): Promise<Summary> {
    return this.#http.json(summary, { method: 'POST', path: [RUNS], query: { wait }, body: intent, signal });
  }

  /** Starts a run and waits for its end, through any wait for a person. Aborting leaves the run going. */
  async run(intent: Intent, { signal }: CallOptions = {}): Promise<Summary> {
    const first = await this.submit(intent, { wait: '10s', signal });
    if (hasEnded(first.status)) return first;
    for await (const event of this.followRun(first.runId, { signal })) {
      if (event.type === 'run_ended') break;
    }
    return this.#http.json(summary, { path: [RUNS, first.runId], signal });
  }

  /** One page of runs, newest first. */
  listRuns(query: Partial<RunQuery> = {}): Promise<RunPage> {
    return this.#http.json(runPage, { path: [RUNS], query });
  }

  readRun(runId: string, { signal }: CallOptions = {}): Promise<Trajectory> {
    return this.#http.json(trajectory, { path: [RUNS, runId], signal });
  }

  /** The whole of a value that an event's `refs` names. */
  readContent(runId: string, hash: string): Promise<Json> {
    return this.#http.json(json, { path: [RUNS, runId, 'content', hash] });
  }

  /** The bytes of one of an event's `attachments`. */
  readAttachment(runId: string, hash: string, { signal }: CallOptions = {}): Promise<Uint8Array> {
    return this.#http.bytes({ path: [RUNS, runId, 'attachments', hash], signal });
  }

  /** The bytes of a run's export: JSON Lines that `belay verify` checks. */
  async *exportRun(runId: string, { signal }: CallOptions = {}): AsyncGenerator<Uint8Array> {
    const { body } = await this.#http.open({ path: [RUNS, runId, 'export'], signal });
    try {
      if (body) yield* body;
    } catch (error) {
      this.#http.fail(error, signal);
    }
  }

  /** Each event once and in order, as it happens, up to `run_ended`. A lost connection is resumed. */
  followRun(runId: string, options: FollowOptions = {}): AsyncGenerator<RunEvent> {
    return followRun(this.#http, runId, options);
  }

  cancelRun(runId: string, reason?: string): Promise<Summary> {
    return this.#http.json(summary, { method: 'POST', path: [RUNS, runId, 'cancel'], body: { reason } });
  }

  /** Attaches a business outcome to its run. Safe to send again; fails with status 404 for an unknown `ref`. */
  recordBusinessOutcome(report: OutcomeReport): Promise<AttachedOutcome> {
    return this.#http.json(attachedOutcome, { method: 'POST', path: ['business-outcomes'], body: report });
  }

  /** Runs and cost beside business outcomes, for each definition version. */
  async readUsage(query: UsageQuery = {}): Promise<VersionUsage[]> {
    return (await this.#http.json(usageList, { path: ['usage'], query })).usage;
  }

  /** Derives a run again from its log. `difference` is null if everything agrees. */
  replayRun(runId: string): Promise<Replay> {
    return this.#http.json(replay, { path: [RUNS, runId, 'replay'] });
  }

  /** The body of a step's request to the model, as it was sent. Steps count from 1. */
  readPrompt(runId: string, step: number): Promise<JsonObject> {
    return this.#http.json(jsonObject, { path: [RUNS, runId, 'prompts', String(step)] });
  }

  /** Starts a run that goes on from the last whole step at or before the event `at`. */
  forkRun(runId: string, request: ForkRequest): Promise<Summary> {
    return this.#http.json(summary, { method: 'POST', path: [RUNS, runId, 'fork'], body: request });
  }

  /** One page of approvals: the pending ones, unless `status` says otherwise. */
  listApprovals(query: Partial<ApprovalQuery> = {}): Promise<ApprovalPage> {
    return this.#http.json(approvalPage, { path: ['approvals'], query });
  }

  readApproval(approvalId: string): Promise<Approval> {
    return this.#http.json(approval, { path: ['approvals', approvalId] });
  }

  /** Fails with status 409 if the approval is no longer pending. */
  decide(approvalId: string, decision: ApprovalDecision): Promise<Approval> {
    return this.#http.json(approval, { method: 'POST', path: ['approvals', approvalId], body: decision });
  }

  async listKeys(): Promise<KeyInfo[]> {
    return (await this.#http.json(keyList, { path: ['keys'] })).keys;
  }

  createKey(grant: KeyRequest): Promise<NewKey> {
    return this.#http.json(newKey, { method: 'POST', path: ['keys'], body: grant });
  }

  /** With the runs that revoking it would cancel. */
  readKey(keyId: string): Promise<KeyDetails> {
    return this.#http.json(keyDetails, { path: ['keys', keyId] });
  }

  /** Replaces the key's secret. Its id, name, runs and threads stay. */
  rotateKey(keyId: string): Promise<NewKey> {
    return this.#http.json(newKey, { method: 'POST', path: ['keys', keyId, 'rotate'], body: {} });
  }

  /** Cancels the key's unfinished runs too, and names them. */
  revokeKey(keyId: string): Promise<KeyDetails> {
    return this.#http.json(keyDetails, { method: 'DELETE', path: ['keys', keyId] });
  }

  /** One page of the notes in a definition's memory, by key. */
  listNotes(definition: string, query: NoteQuery = {}): Promise<NotePage> {
    return this.#http.json(notePage, { path: ['definitions', definition, 'notes'], query });
  }

  /** Keeps a note out of later prompts. `key` is the note's own, which is null in shared memory. */
  deleteNote(definition: string, { id, key }: Pick<KeptNote, 'id' | 'key'>): Promise<KeptNote> {
    const path = ['definitions', definition, 'notes', id];
    return this.#http.json(keptNote, { method: 'DELETE', path, query: { key: key ?? undefined } });
  }

  /** The halts in force. */
  async listHalts(): Promise<Halt[]> {
    return (await this.#http.json(haltList, { path: ['halts'] })).halts;
  }

  /** Parks the runs of a tool, a definition or, with neither, everything. */
  placeHalt(request: HaltRequest = {}): Promise<Halt> {
    return this.#http.json(halt, { method: 'POST', path: ['halts'], body: request });
  }

  liftHalt(haltId: string): Promise<Halt> {
    return this.#http.json(halt, { method: 'DELETE', path: ['halts', haltId] });
  }

  /** Every key of every budget, however many pages that takes. */
  listBudgets(query: BudgetQuery = {}): Promise<BudgetUse[]> {
    return allBudgets((cursor) => this.listBudgetPage({ ...query, cursor }));
  }

  listBudgetPage(query: Partial<BudgetPageQuery> = {}): Promise<BudgetPage> {
    return this.#http.json(budgetPage, { path: ['budgets'], query });
  }

  async listProjections(): Promise<ProjectionStatus[]> {
    return (await this.#http.json(projectionList, { path: ['projections'] })).projections;
  }

  /** One page of a projection made with `defineProjection`, by key. */
  listEntries(name: string, query: Partial<EntryQuery> = {}): Promise<EntryPage> {
    return this.#http.json(entryPage, { path: ['projections', name], query });
  }

  readEntry(name: string, key: string): Promise<ProjectionEntry> {
    return this.#http.json(projectionEntry, { path: ['projections', name, key] });
  }

  /** Begins to rebuild one projection, or all. `readRebuild` tells how far it has come. */
  startRebuild(name?: string): Promise<Rebuild> {
    return this.#http.json(rebuild, { method: 'POST', path: ['rebuilds'], body: { name } });
  }

  readRebuild(rebuildId: string): Promise<Rebuild> {
    return this.#http.json(rebuild, { path: ['rebuilds', rebuildId] });
  }

  async listDefinitions(): Promise<DefinitionInfo[]> {
    return (await this.#http.json(definitionList, { path: ['definitions'] })).definitions;
  }

  /** Its triggers stop and it takes no new runs, until it is published again. */
  retireDefinition(name: string): Promise<Retired> {
    return this.#http.json(retired, { method: 'DELETE', path: ['definitions', name] });
  }

  /** By default the latest version. Without `admin`, literal secrets are hidden. */
  readDefinition(name: string, version?: number): Promise<DefinitionVersion> {
    return this.#http.json(definitionVersion, { path: ['definitions', name], query: { version } });
  }

  async listTriggers(definition: string): Promise<TriggerStatus[]> {
    return (await this.#http.json(triggerList, { path: ['definitions', definition, 'triggers'] })).triggers;
  }

  /** Publishes a compiled definitions folder, as `belay publish` does. */
  publish(bundle: Bundle): Promise<Published> {
    return this.#http.json(published, { method: 'POST', path: ['definitions'], body: bundle });
  }
}
