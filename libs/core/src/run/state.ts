import {
  hasEnded,
  named,
  sha256,
  type BodyOf,
  type Charge,
  type Compaction,
  type Definition,
  type DefinitionVersion,
  type Hold,
  type JsonObject,
  type LoopLimits,
  type Message,
  type Note,
  type OutputReading,
  type Parent,
  type Stage,
  type Summary,
  type ToolSpec,
} from '@belay/contracts';
import type { Attempt, Call, Lookup } from './call.ts';
import { blankSummary } from './summary.ts';

export type * from './call.ts';

export interface ModelClaim {
  readonly answerId: string;
  readonly hold: Hold;
  readonly deadline: number;
  readonly usd: number | undefined;
}

/** A model that was set aside in an outage, and when it may be tried again. */
export interface ModelDown {
  readonly use: string;
  readonly until: number;
}

/** The last outage that a context source, a lookup or a check has met since the last model reply. */
export interface ReadOutage extends Pick<BodyOf<'read_failed'>, 'purpose' | 'name' | 'error'> {
  readonly failures: number;
  readonly readyAt: number;
}

/** How a check came out at the last step. */
export interface Finding {
  readonly passed: boolean;
  readonly detail: string;
}

/** All that a run's events say so far. */
export interface RunState {
  readonly pinned: DefinitionVersion;
  readonly summary: Summary;
  readonly stage: 'new' | 'queued' | 'loading' | 'looping';
  readonly origin: {
    readonly intentHash: string;
    readonly keyId?: string;
    readonly onBehalfOf?: string;
    readonly parent?: Parent;
    readonly memoryKey?: string;
    readonly traceparent?: string;
    readonly use?: string;
    readonly reviewWrites?: true;
  };
  /** The definition's, tightened by a parent's allowance. */
  readonly limits: LoopLimits;
  readonly slot: { readonly ticket: number; readonly held: boolean };
  readonly input: JsonObject;
  /** The run before this one in its thread. */
  readonly after: string | null;
  /** This run's part of the conversation, as far as every call in it has its answer. */
  readonly messages: readonly Message[];

  /** Each tool source as last read, and after how many steps. */
  readonly sources: Readonly<Record<string, Lookup & { readonly step: number }>>;
  readonly readOutage: ReadOutage | undefined;
  readonly notes: readonly Note[] | undefined;
  /** Context and notes as the model sees them. Apart from `messages`, since later runs of a thread load their own. */
  readonly grounding: Message | undefined;
  readonly compaction: Compaction | undefined;
  readonly compactions: number;

  /** The workflow stage in hand, and how many have been started or skipped. */
  readonly current: Stage | undefined;
  readonly stagesPassed: number;
  /** The last reply, if it made no call and has not been sent back. */
  readonly answer: (OutputReading & { readonly text: string }) | undefined;
  readonly findings: ReadonlyMap<string, Finding>;
  /** The last step has had its correction, or ended a stage, so its checks are over. */
  readonly reviewed: boolean;
  /** The checks that failed when they were last made. */
  readonly unmet: readonly string[];

  /** Model replies so far. */
  readonly step: number;
  readonly model: string;
  /** Failed attempts at the next step, and when another may start. */
  readonly modelFailures: number;
  readonly modelReadyAt: number;
  /** Why the last of them failed. */
  readonly modelError: string | undefined;
  /** Those failures that count against the present model's `retry.attempts`. */
  readonly modelTries: number;
  readonly modelsGivenUp: readonly string[];
  /** Those of them that may come back. */
  readonly modelsDown: readonly ModelDown[];
  /** Model answers and people's decisions that are on record, so that a resend changes nothing. */
  readonly answerIds: readonly string[];
  readonly modelClaims: readonly ModelClaim[];
  /** Moves on with each model claim and halt, so that a hold reserved before it and not claimed is known as unused. */
  readonly modelRound: number;
  /** The last step's charge, until its `cost` is recorded. */
  readonly unbilled: Charge | undefined;

  /** The last step's calls, and those of the steps before it. */
  readonly calls: readonly Call[];
  readonly pastSteps: readonly (readonly Call[])[];
  readonly toolCalls: number;
  readonly approvals: number;
  /** How many steps in a row have made the same calls and got the same answers. */
  readonly repeats: number;
  readonly warnedAtStep: number;
  /** It ended while a call's effect was unknown. */
  readonly endedInDoubt: boolean;

  /** Starts that never finished, by task id or by `toolKey`. */
  readonly crashes: Readonly<Record<string, number>>;
  readonly haltId: string | undefined;
  /** Time used toward `loop.timeout`, not counting the stretch since `activeSince`. */
  readonly activeMs: number;
  readonly activeSince: number | undefined;
  readonly changedAt: number;
  readonly lastSeq: number;
}

export const NO_FINDINGS: RunState['findings'] = new Map();

/** The claimant of calls that the ledger performs itself. */
export const LEDGER = 'ledger';

export function initialRun(runId: string, pinned: DefinitionVersion): RunState {
  return {
    pinned,
    summary: blankSummary(runId, pinned.version),
    stage: 'new',
    origin: { intentHash: '' },
    limits: pinned.definition.loop,
    slot: { ticket: 0, held: false },
    input: {},
    after: null,
    messages: [],
    sources: {},
    readOutage: undefined,
    notes: undefined,
    grounding: undefined,
    compaction: undefined,
    compactions: 0,
    current: undefined,
    stagesPassed: 0,
    answer: undefined,
    findings: NO_FINDINGS,
    reviewed: true,
    unmet: [],
    step: 0,
    model: '',
    modelFailures: 0,
    modelReadyAt: 0,
    modelError: undefined,
    modelTries: 0,
    modelsGivenUp: [],
    modelsDown: [],
    answerIds: [],
    modelClaims: [],
    modelRound: 0,
    unbilled: undefined,
    calls: [],
    pastSteps: [],
    toolCalls: 0,
    approvals: 0,
    repeats: 0,
    warnedAtStep: 0,
    endedInDoubt: false,
    crashes: {},
    haltId: undefined,
    activeMs: 0,
    activeSince: undefined,
    changedAt: 0,
    lastSeq: -1,
  };
}

export function isOver(state: RunState): boolean {
  return hasEnded(state.summary.status);
}

/** Whether it must wait for its thread's turn or a `concurrency` place before anything else. */
export function isQueued(state: RunState): boolean {
  return state.stage === 'queued' || needsSlot(state);
}

/** Only once it has its turn: a run that held a place while waiting for that could block the run ahead of it. */
export function needsSlot({ pinned, slot, stage, summary }: RunState): boolean {
  return (
    pinned.definition.concurrency !== undefined &&
    !slot.held &&
    stage !== 'queued' &&
    summary.status === 'running'
  );
}

/** Whether a worker may start something that costs money or has an effect. */
export function takesClaims(state: RunState, now: number): boolean {
  return !isOver(state) && state.haltId === undefined && !isQueued(state) && now < timeoutAt(state);
}

export function isOpen(call: Call): boolean {
  return call.phase.is !== 'answered';
}

/** Whether `nextMove` applies. An outside client's call is open from the start, and waits for the context. */
export function isBetweenSteps(state: RunState): boolean {
  return state.stage === 'loading' || !state.calls.some((call) => isOpen(call) || runningRepeat(state, call));
}

/** A write that still runs, though an earlier attempt has answered its call. The run waits to learn how it ends. */
export function runningRepeat({ pinned }: RunState, call: Call): Attempt | undefined {
  const last = call.attempts.at(-1);
  if (isOpen(call) || last?.fate !== 'running' || last.claimant === LEDGER) return undefined;
  return toolOf(pinned.definition, last.tool).effect === 'write' ? last : undefined;
}

/** The approval that the call waits for, or the question about it that has outlived its run. */
export function pendingApprovalOf({ phase }: Call): string | undefined {
  return 'approvalId' in phase ? phase.approvalId : undefined;
}

/** The start time keeps ids apart when two stores have seen the same intent id. */
export function callIdOf({ summary: { runId, startedAt } }: RunState, step: number, index: number): string {
  return `call_${sha256(`${runId} ${startedAt} ${step} ${index}`).slice(0, 20)}`;
}

/** Whether any attempt got further than parsing the arguments. */
export function wasTried({ attempts }: Call): boolean {
  return attempts.some(({ unstarted }) => !unstarted);
}

/** Whether an attempt may have had an effect that nobody has seen. */
export function mayHaveActed(call: Call): boolean {
  return call.attempts.some(({ fate }) => fate === 'unknown' || fate === 'running');
}

export function allCalls(state: RunState): Call[] {
  return [...state.pastSteps.flat(), ...state.calls];
}

export function findCall(state: RunState, callId: string): Call | undefined {
  const isIt = (call: Call): boolean => call.callId === callId;
  return state.calls.find(isIt) ?? state.pastSteps.findLast((calls) => calls.some(isIt))?.find(isIt);
}

/** For a tool that the guard has granted or the definition names, so its absence is a broken invariant. */
export function toolOf(definition: Definition, name: string): ToolSpec {
  const tool = named(definition.tools, name);
  if (tool === undefined) throw new Error(`Definition ${definition.name} holds no tool ${name}.`);
  return tool;
}

/** When `loop.timeout` runs out. For a run that waits, that depends on when it resumes. */
export function timeoutAt(state: RunState, resumesAt = Infinity): number {
  return (state.activeSince ?? resumesAt) + state.limits.timeoutMs - state.activeMs;
}

export function isLedgerTool({ connection }: ToolSpec): boolean {
  return connection.kind === 'agent' || connection.kind === 'memory';
}

export function toolKey(tool: string): string {
  return `tool ${tool}`;
}
