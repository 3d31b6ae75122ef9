// What an undo run's own events say.
import type { BodyOf, Hold, Message, RunEventBody, UndoTerms, WriteRef } from '@belay/contracts';
import { newsOf } from '../prompt/pending.ts';
import { newCall } from '../run/evolve-call.ts';
import { succeeded } from '../run/holds.ts';
import { findCall, mayHaveActed, type Call, type RunState } from '../run/state.ts';

export type Undoes = BodyOf<'undo_proposed'>['undoes'];

export interface UndoStep {
  /** The write that is undone once this step has succeeded. */
  readonly undoes?: Undoes | undefined;
  /** The step's own call. One without has succeeded already. */
  readonly callId?: string;
  /** The earlier call whose effect it finds out. */
  readonly settles?: string;
  readonly returns?: readonly Hold[] | undefined;
}

export interface UndoState extends Readonly<UndoTerms> {
  readonly standing: readonly WriteRef[];
  readonly steps: readonly UndoStep[];
  readonly delegated: readonly { readonly undoes: Undoes; readonly undoRunId: string }[];
  readonly awaits?: Omit<BodyOf<'undo_waiting'>, 'type'> | undefined;
}

export type UndoEvent = Extract<RunEventBody, { type: `undo_${string}` | 'child_undone' }>;

const MOST_NAMED = 50;

export function isUndoEvent(event: RunEventBody): event is UndoEvent {
  return event.type === 'child_undone' || event.type.startsWith('undo_');
}

export function undoStarted({ undoOf, undo }: BodyOf<'run_started'>): Partial<RunState> | undefined {
  if (undoOf === undefined) return undefined;
  return { undo: { ...undo, standing: [], steps: [], delegated: [] }, after: undo?.after ?? null };
}

export function evolveUndo(state: RunState, event: UndoEvent, at: number): Partial<RunState> {
  if (state.undo === undefined) throw new Error(`Run ${state.summary.runId} undoes no other.`);
  if (event.type === 'undo_planned') return { undo: { ...state.undo, standing: event.standing } };
  const undo = { ...state.undo, awaits: undefined };
  if (event.type === 'undo_waiting')
    return { undo: { ...undo, awaits: { waitingFor: event.waitingFor, reason: event.reason } } };
  if (event.type === 'undo_delegated') {
    const { undoes, undoRunId } = event;
    return { undo: { ...undo, delegated: [...undo.delegated, { undoes, undoRunId }] } };
  }
  const step = { undoes: event.undoes, returns: event.returns };
  if (event.type === 'child_undone') return { undo: { ...undo, steps: [...undo.steps, step] } };
  const call = event.type === 'undo_proposed' ? newCall(event) : doubtedCall(event, at);
  return {
    undo: { ...undo, steps: [...undo.steps, { ...step, callId: call.callId, settles: call.settles }] },
    step: state.step + 1,
    calls: [call],
    pastSteps: state.calls.length > 0 ? [...state.pastSteps, state.calls] : state.pastSteps,
    proposedAt: at,
  };
}

/** It stands where the earlier call did when its reply was lost, so a reconciler or a person settles it as any other. */
function doubtedCall(event: BodyOf<'undo_doubted'>, since: number): Call {
  const { tool, settles } = event;
  const deadline = event.deadline === undefined ? since : Date.parse(event.deadline);
  return {
    ...newCall(event),
    settles,
    settled: event.deadline === undefined ? 1 : 0,
    phase: { is: 'deciding' },
    attempts: [
      { tool, claimant: '', idempotencyKey: undefined, since, deadline, holds: [], fate: 'unknown' },
    ],
  };
}

export function callOfStep(state: RunState, { callId }: UndoStep): Call | undefined {
  return callId === undefined ? undefined : findCall(state, callId);
}

export function stepSucceeded(state: RunState, step: UndoStep): boolean {
  const call = callOfStep(state, step);
  return call === undefined || succeeded(call);
}

/** The writes that this run is known to have undone. */
export function undoneIn(state: RunState): Undoes[] {
  return (state.undo?.steps ?? []).flatMap((step) => (stepSucceeded(state, step) && step.undoes) || []);
}

/** Those for which it has tried and nobody knows how far it got. */
function perhapsUndoneIn(state: RunState): Undoes[] {
  const { steps = [], delegated = [] } = state.undo ?? {};
  const tried = steps.flatMap((step) => {
    const call = callOfStep(state, step);
    return (call && mayHaveActed(call) && step.undoes) || [];
  });
  return withoutUndone(state, [...tried, ...delegated.map(({ undoes }) => undoes)]);
}

function withoutUndone<Write extends WriteRef>(state: RunState, writes: readonly Write[]): Write[] {
  const undone = new Set(undoneIn(state).map(({ callId }) => callId));
  return writes.filter(({ callId }) => !undone.has(callId));
}

export function standingIn(state: RunState): WriteRef[] {
  return withoutUndone(state, state.undo?.standing ?? []);
}

export function describeWrite({ tool, callId, runId }: WriteRef): string {
  return `${tool} (${callId}) of run ${runId}`;
}

/** For `unmet`, however the undo ends. */
export function stillStanding(state: RunState): string[] {
  const perhaps = new Set(perhapsUndoneIn(state).map(({ callId }) => callId));
  const standing = standingIn(state);
  const lines = standing
    .slice(0, MOST_NAMED)
    .map((it) => `${describeWrite(it)} ${perhaps.has(it.callId) ? 'may still stand' : 'still stands'}`);
  const more = standing.length - lines.length;
  return more > 0 ? [...lines, `${more} earlier writes still stand`] : lines;
}

/** All that later turns of the thread read of an undo, since no model made its calls. */
export function undoMessages(state: RunState): Message[] {
  const list = (heading: string, writes: readonly Undoes[]): string[] =>
    writes.length > 0 ? [heading, ...writes.map(({ tool, args }) => `- ${tool} ${args}`)] : [];
  const lines = [
    ...list('These earlier calls have been undone, and their effects no longer stand:', undoneIn(state)),
    ...list('These earlier calls may have been undone, wholly or in part:', perhapsUndoneIn(state)),
  ];
  const note: Message[] = lines.length > 0 ? [{ role: 'user', text: `[${lines.join('\n')}]` }] : [];
  return [...newsOf(state.background.earlier), ...note];
}
