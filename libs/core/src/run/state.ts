import {
  hasEnded,
  LEDGER_KINDS,
  named,
  sha256,
  type Definition,
  type DefinitionVersion,
  type JsonObject,
  type LoopLimits,
  type Message,
  type Resumed,
  type Summary,
  type ToolSpec,
  type Untrusted,
} from '@belay/contracts';
import type { Relatives } from '../conversation/conversation.ts';
import type { Provenance } from '../grounding/provenance.ts';
import type { UndoState } from '../undo/state.ts';
import type { Attempt, Call } from './call.ts';
import type { Sequel } from './sequels.ts';
import type {
  ActiveTime,
  BackgroundState,
  BillingState,
  ContextState,
  Counts,
  ModelState,
  Origin,
  ReviewState,
  WorkflowState,
} from './state-groups.ts';
import { blankSummary } from './summary.ts';

export type * from './call.ts';
export type * from './state-groups.ts';

/** All that a run's events say so far. */
export interface RunState {
  readonly pinned: DefinitionVersion;
  readonly origin: Origin;
  readonly intent: string;
  readonly input: JsonObject;
  /** The definition's, tightened by a parent's allowance. */
  readonly limits: LoopLimits;

  readonly summary: Summary;
  readonly stage: 'new' | 'queued' | 'loading' | 'looping';
  readonly slot: { readonly ticket: number; readonly held: boolean };
  readonly haltId: string | undefined;
  /** It ended while a call's effect was unknown. */
  readonly endedInDoubt: boolean;
  readonly sequels: readonly Sequel[];
  /** A run below it whose undo was asked for, which rules out a retry. */
  readonly undoneChild?: string;
  /** Set where it undoes another run, and so calls no model. */
  readonly undo?: UndoState;

  /** The run before this one in its thread. */
  readonly after: string | null;
  /** Whether it goes on from the whole thread, as its compactions left it. */
  readonly wholeThread: true | undefined;
  /** Whether an earlier turn may have left a write in doubt. */
  readonly earlierDoubt?: true | undefined;
  readonly resumed?: Resumed | undefined;
  readonly forkOfChild?: true | undefined;
  /** It is a fork of a run whose intent no user wrote. */
  readonly noUser?: true | undefined;
  /** What a back-test's other definitions mark, by tool. No event sets it. */
  readonly alsoUntrusted?: Readonly<Record<string, Untrusted>> | undefined;
  /** The conversation's other runs. No event sets it: whoever judges the run adds it to a copy. */
  readonly relatives?: Relatives | undefined;
  /** This run's part of the conversation, as far as every call in it has its answer. */
  readonly messages: readonly Message[];
  /** Model replies so far. */
  readonly step: number;
  /** The last step's calls, after any that earlier steps left pending; and those of the steps before it. */
  readonly calls: readonly Call[];
  readonly pastSteps: readonly (readonly Call[])[];
  /** When the last step's calls were proposed. */
  readonly proposedAt: number;

  readonly background: BackgroundState;
  readonly context: ContextState;
  readonly provenance: Provenance;
  readonly workflow: WorkflowState;
  readonly review: ReviewState;
  readonly model: ModelState;
  readonly billing: BillingState;
  readonly counts: Counts;
  readonly active: ActiveTime;

  /** Model answers and people's decisions that are on record, so that a resend changes nothing. */
  readonly answerIds: readonly string[];
  /** The signals that have answered it, or the run that it goes on from. */
  readonly signalIds: readonly string[];
  /** Starts that never finished, by task id or by `toolKey`. */
  readonly crashes: Readonly<Record<string, number>>;
  readonly changedAt: number;
  readonly lastSeq: number;
}

export const NO_FINDINGS: ReviewState['findings'] = new Map();

/** The claimant of calls that the ledger performs itself. */
export const LEDGER = 'ledger';

export function initialRun(runId: string, pinned: DefinitionVersion): RunState {
  return {
    pinned,
    origin: { intentHash: '' },
    intent: '',
    input: {},
    limits: pinned.definition.loop,
    summary: blankSummary(runId, pinned.version),
    stage: 'new',
    slot: { ticket: 0, held: false },
    haltId: undefined,
    endedInDoubt: false,
    sequels: [],
    after: null,
    wholeThread: undefined,
    messages: [],
    step: 0,
    calls: [],
    pastSteps: [],
    proposedAt: 0,
    background: { earlier: [], waitingFor: null },
    context: {
      sources: {},
      readOutage: undefined,
      notes: undefined,
      briefing: undefined,
      compaction: undefined,
      compactions: 0,
    },
    provenance: { entries: [], tainted: false },
    workflow: { current: undefined, stagesPassed: 0 },
    review: { answer: undefined, findings: NO_FINDINGS, reviewed: true, unmet: [] },
    model: { name: '', failures: 0, readyAt: 0, error: undefined, tries: 0, givenUp: [], down: [] },
    billing: { claims: [], round: 0, wait: undefined, waits: 0, unbilled: undefined },
    counts: { toolCalls: 0, approvals: 0, repeats: 0, warnedAtStep: 0 },
    active: { ms: 0, since: undefined },
    answerIds: [],
    signalIds: [],
    crashes: {},
    changedAt: 0,
    lastSeq: -1,
  };
}

/** Whether it has ended, and no call of it is pending. */
export function isOver(state: RunState): boolean {
  return turnIsOver(state) && state.summary.pending === undefined;
}

/** Whether it has ended. Its messages are then final, and its thread goes on. */
export function turnIsOver(state: RunState): boolean {
  return hasEnded(state.summary.status);
}

/** Whether it must wait for its thread's turn or a `concurrency` place before anything else. */
export function isQueued(state: RunState): boolean {
  return state.stage === 'queued' || needsSlot(state);
}

export function awaitsBudget(state: RunState): boolean {
  return state.billing.wait?.hasTurn === false && !turnIsOver(state);
}

/**
 * A run asks for a place only once it has its thread's turn. If it held one while it waited, it could block the run
 * ahead of it.
 */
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

export function holdsStep(call: Call): boolean {
  return isOpen(call) && call.background === undefined;
}

/** From when it goes to the background until its result has a turn, or it is withdrawn. */
export function isPending({ background }: Call): boolean {
  return background !== undefined && !background.closed;
}

export function owesResult(state: RunState, call: Call): boolean {
  return isPending(call) && !isOpen(call) && runningRepeat(state, call) === undefined;
}

/** Whether the call waits for staff, itself or in its child run. */
export function awaitsStaff({ phase }: Call): boolean {
  if (phase.is === 'delegated') return phase.waitingFor === 'approval' && !phase.confirm;
  return (phase.is === 'reviewing' && !phase.confirm) || phase.is === 'uncertain';
}

/** Whether the call waits for a signal or for time, itself or in its child run. */
export function awaitsWorld({ phase }: Call): boolean {
  return phase.is === 'delegated' && (phase.waitingFor === 'event' || phase.waitingFor === 'time');
}

/** Whether `nextMove` applies. An outside client's call is open from the start, and waits for the context. */
export function isBetweenSteps(state: RunState): boolean {
  const holds = (call: Call): unknown => !call.background && (isOpen(call) || runningRepeat(state, call));
  return state.stage === 'loading' || !state.calls.some(holds);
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
  return [...pastStepsOf(state).flat(), ...lastStepOf(state)];
}

/** The calls that the last step itself proposed. */
export function lastStepOf({ calls, step }: Pick<RunState, 'calls' | 'step'>): readonly Call[] {
  return calls[0]?.background ? calls.filter(({ background }) => (background?.step ?? step) === step) : calls;
}

/** A pending call keeps its place in its own step, but changes only among `calls`. */
export function pastStepsOf({ calls, pastSteps }: RunState): RunState['pastSteps'] {
  if (!calls[0]?.background) return pastSteps;
  return pastSteps.map((step) => step.map((call) => calls.find((it) => it.callId === call.callId) ?? call));
}

/** The other calls that `call` sees, which leaves out later ones that have not been judged yet. */
export function callsBeside(state: RunState, call: Call | undefined): Call[] {
  const calls = allCalls(state);
  const own = call ? calls.findIndex(({ callId }) => callId === call.callId) : calls.length;
  return calls.filter(({ phase }, index) => index < own || (index > own && phase.is !== 'checking'));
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
  return (state.active.since ?? resumesAt) + state.limits.timeoutMs - state.active.ms;
}

export function isLedgerTool({ connection }: ToolSpec): boolean {
  return LEDGER_KINDS.includes(connection.kind);
}

export function toolKey(tool: string): string {
  return `tool ${tool}`;
}
