// What a run has written, with its children and the runs that it retried, and how each write stands now.
import { named, shorten, type Hold, type Json } from '@belay/contracts';
import { childrenOf } from '../run/children.ts';
import { succeeded } from '../run/holds.ts';
import {
  allCalls,
  isLedgerTool,
  isOpen,
  lastStepOf,
  mayHaveActed,
  pastStepsOf,
  pendingApprovalOf,
  type Call,
  type RunState,
} from '../run/state.ts';
import { callOfStep, stepSucceeded, type Undoes, type UndoStep } from './state.ts';

/** A run with all that `linksOf` leads to, by id. */
export type Family = ReadonlyMap<string, RunState>;

/** A call, and the run that holds it. */
export interface Held {
  readonly run: RunState;
  readonly call: Call;
}

export interface Write extends Held {
  readonly ref: Undoes;
  readonly result: Json;
  readonly isUndone: boolean;
  /** The call whose effect must be known first: this one, or an earlier attempt to undo it. */
  readonly doubt:
    | (Held & { readonly isOfUndo: boolean; readonly approvalId?: string | undefined })
    | undefined;
  /** For a call of an agent: the runs that it started, newest first. Their writes are its effect. */
  readonly children: readonly { readonly run: RunState; readonly writes: readonly Write[] }[] | undefined;
}

const ARGS_LENGTH = 300;

/** The other runs that must be read to know how this one's writes stand. */
function linksOf(state: RunState): string[] {
  return [
    ...(state.summary.retryOf === undefined ? [] : [state.summary.retryOf]),
    ...state.sequels.filter(({ kind }) => kind === 'undo').map(({ sequelId }) => sequelId),
    ...writingCalls(state).flatMap((call) => childrenOf(state, call)),
  ];
}

/** `read` gives undefined for a run that has not started. */
export async function readFamily(
  runId: string,
  read: (runId: string) => Promise<RunState | undefined>,
): Promise<Family> {
  const family = new Map<string, RunState>();
  const wanted = new Set([runId]);
  for (const id of wanted) {
    const run = await read(id);
    if (run === undefined) continue;
    family.set(id, run);
    for (const link of linksOf(run)) wanted.add(link);
  }
  return family;
}

/** Its own calls that did or may have changed something outside. A note is no such change, and a fork's past is another run's. */
export function writingCalls(state: RunState): Call[] {
  return allCalls(state).filter((call) => {
    const tool = named(state.pinned.definition.tools, actingTool(call));
    if (tool === undefined || tool.effect === 'read' || call.inherited || call.settles) return false;
    return isLedgerTool(tool) ? childrenOf(state, call).length > 0 : succeeded(call) || mayHaveActed(call);
  });
}

/** A tool may succeed late, after its fallback has taken over. */
function actingTool({ attempts, tool }: Call): string {
  return attempts.find(({ fate }) => fate === 'ok')?.tool ?? tool;
}

/** Newest first. A write that is known to have had no effect is left out. */
export function writesOf(runId: string, family: Family): Write[] {
  const steps = [...family.values()].flatMap((run) => (run.undo?.steps ?? []).map((step) => ({ run, step })));
  const of = (id: string | undefined): Write[] => {
    const run = id === undefined ? undefined : family.get(id);
    if (run === undefined) return [];
    const times = claimTimes(run);
    const calls = writingCalls(run).toSorted((a, b) => (times.get(a) ?? 0) - (times.get(b) ?? 0));
    const own = calls.toReversed().flatMap((call) => {
      const started = childrenOf(run, call).flatMap((child) => family.get(child) ?? []);
      const children = started
        .filter(({ origin }) => origin.parent?.callId === call.callId)
        .map((child) => ({ run: child, writes: of(child.summary.runId) }));
      const isAgent = childrenOf(run, call).length > 0;
      return writeOf({ run, call }, steps, isAgent ? children.toReversed() : undefined) ?? [];
    });
    return [...own, ...of(run.summary.retryOf)];
  };
  return of(runId);
}

/** A call that waited may have acted after later ones. But whatever the clocks say, a step follows the calls that held the one before. */
function claimTimes(state: RunState): Map<Call, number> {
  const times = new Map<Call, number>();
  let earliest = 0;
  for (const step of [...pastStepsOf(state), lastStepOf(state)]) {
    for (const call of step) times.set(call, Math.max(earliest, call.attempts.at(-1)?.since ?? 0));
    for (const call of step) if (!call.background) earliest = Math.max(earliest, times.get(call) ?? 0);
  }
  return times;
}

type Steps = readonly { readonly run: RunState; readonly step: UndoStep }[];

function writeOf({ run, call }: Held, steps: Steps, children: Write['children']): Write | undefined {
  const { callId } = call;
  const args = shorten(JSON.stringify(call.args), ARGS_LENGTH);
  const ref = { runId: run.summary.runId, callId, tool: actingTool(call), args };
  const undoing = steps.filter(({ step }) => step.undoes?.callId === callId);
  const isUndone = undoing.some((it) => stepSucceeded(it.run, it.step));
  const write = { run, call, ref, isUndone, children, result: null, doubt: undefined };
  if (children) return write;
  const known = learnt(call, steps);
  if (known.is === 'none') return undefined;
  if (known.is === 'unknown') return { ...write, doubt: { run, call, isOfUndo: false, ...known } };
  const doubts = undoing.flatMap((it) => {
    const tried = it.step.settles === undefined ? callOfStep(it.run, it.step) : undefined;
    const fate = tried && learnt(tried, steps);
    return tried && fate?.is === 'unknown' ? { run: it.run, call: tried, isOfUndo: true, ...fate } : [];
  });
  return { ...write, result: known.result, doubt: isUndone ? undefined : doubts.at(-1) };
}

type Learnt =
  | { readonly is: 'happened'; readonly result: Json }
  | { readonly is: 'none' }
  | { readonly is: 'unknown'; readonly approvalId: string | undefined };

/** What the call's own run says of its effect, or an undo has found out since. */
function learnt(call: Call, steps: Steps): Learnt {
  const looks = steps.flatMap(
    ({ run, step }) => (step.settles === call.callId && callOfStep(run, step)) || [],
  );
  const all = [call, ...looks];
  const found = all.find(succeeded);
  if (found) {
    const { phase, lateResult } = found;
    const isAnswer = phase.is === 'answered' && phase.status === 'ok';
    return { is: 'happened', result: isAnswer ? phase.result : (lateResult?.result ?? null) };
  }
  if (all.some((it) => !isOpen(it) && !mayHaveActed(it))) return { is: 'none' };
  return { is: 'unknown', approvalId: all.map(pendingApprovalOf).find(Boolean) };
}

/** The writes themselves, with each call of an agent replaced by its children's. */
export function leavesOf(writes: readonly Write[]): Write[] {
  return writes.flatMap((it) => (it.children ? it.children.flatMap((child) => leavesOf(child.writes)) : it));
}

/** What the write was charged, once for each hold. */
export function chargesOf({ call }: Write): Hold[] {
  const holds = call.attempts.find(({ lateHolds }) => lateHolds)?.lateHolds ?? call.holds;
  return [
    ...new Map(holds.map((it) => [JSON.stringify([it.budget, it.key, it.window, it.holdId]), it])).values(),
  ];
}
