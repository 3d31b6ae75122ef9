// What an undo does next, from how the writes stand now.
import { named, type Fault, type WaitingFor, type WriteRef } from '@belay/contracts';
import { iso } from '../run/draft.ts';
import { succeeded } from '../run/holds.ts';
import { nextSequelId } from '../run/sequels.ts';
import { settlingOf } from '../run/settling.ts';
import { isOver, mayHaveActed, type RunState } from '../run/state.ts';
import { describeWrite } from './state.ts';
import { leavesOf, writesOf, type Family, type Held, type Write } from './writes.ts';

export interface Stop {
  readonly is: 'stop';
  readonly status: 'failed' | 'stopped';
  readonly fault: Fault;
  readonly reason: string;
}

export interface Wait {
  readonly is: 'wait';
  readonly waitingFor: WaitingFor | null;
  readonly reason: string;
}

export type UndoMove =
  | Stop
  | Wait
  | { readonly is: 'finish' }
  | { readonly is: 'call' | 'mark_undone'; readonly write: Write }
  | { readonly is: 'settle'; readonly write: Write; readonly doubt: Held & { readonly isOfUndo: boolean } }
  | { readonly is: 'delegate'; readonly write: Write; readonly undoRunId: string }
  | { readonly is: 'start_child'; readonly write: Write; readonly child: RunState }
  /** It waits for its turn behind this undo, which would wait for it in turn. */
  | { readonly is: 'take_over'; readonly undoRunId: string };

function standingAmong(writes: readonly Write[]): WriteRef[] {
  return leavesOf(writes)
    .filter(({ isUndone }) => !isUndone)
    .map(({ ref: { runId, callId, tool } }) => ({ runId, callId, tool }));
}

/** The writes about which an undo has something left to do. */
export function leftToDo(writes: readonly Write[], skip: readonly string[] = []): Write[] {
  return writes.filter((write) => {
    if (write.children === undefined) return !write.isUndone && !skip.includes(write.ref.callId);
    const leaves = leavesOf([write]);
    const isEmptied = leaves.length > 0 && leaves.every(({ isUndone }) => isUndone);
    return (isEmptied && !write.isUndone) || write.children.some((child) => isUnfinished(child, skip));
  });
}

function isUnfinished(
  { run, writes }: NonNullable<Write['children']>[number],
  skip?: readonly string[],
): boolean {
  return !isOver(run) || leftToDo(writes, skip).length > 0;
}

/** `family` is that of the run which `undo` undoes. */
export function planUndo(undo: RunState, family: Family): { move: UndoMove; standing: WriteRef[] } {
  const writes = writesOf(undo.summary.undoOf ?? '', new Map(family).set(undo.summary.runId, undo));
  const left = leftToDo(writes, undo.undo?.skip);
  const write = left.find(({ doubt }) => doubt) ?? left[0];
  const move = failureOf(undo) ?? (write ? moveFor(undo, write, family) : { is: 'finish' });
  return { move, standing: standingAmong(writes) };
}

/** The undo itself cannot go on, though no tool has failed. Asking again does not help until something changes. */
export function stuck(reason: string): Stop {
  return { is: 'stop', status: 'stopped', fault: 'agent', reason };
}

function failureOf({ calls: [call] }: RunState): Stop | undefined {
  if (call?.phase.is !== 'answered' || succeeded(call)) return undefined;
  if (call.settles !== undefined && !mayHaveActed(call)) return undefined;
  const reason = `${call.tool}: ${call.phase.message.text.replace(/^Error: /m, '')}`;
  return call.phase.status === 'denied'
    ? { is: 'stop', status: 'stopped', fault: 'policy', reason }
    : { is: 'stop', status: 'failed', fault: 'tool', reason };
}

function moveFor(undo: RunState, write: Write, family: Family): UndoMove {
  const { doubt, children, ref } = write;
  if (doubt) return settling(undo, write, doubt);
  if (children === undefined)
    return actedTwice(write)
      ? stuck(`${describeWrite(ref)} took effect more than once, and one call would not undo that.`)
      : { is: 'call', write };
  const child = children.find((it) => isUnfinished(it, undo.undo?.skip));
  return child ? delegating(undo, write, child.run, family) : { is: 'mark_undone', write };
}

function actedTwice({ run, call, ref }: Write): boolean {
  const isOneEffect = named(run.pinned.definition.tools, ref.tool)?.effect === 'idempotent';
  const others = call.attempts.filter(
    ({ fate, tool }) => fate === 'ok' && !(isOneEffect && tool === ref.tool),
  );
  return others.length > (isOneEffect ? 0 : 1);
}

function settling(undo: RunState, write: Write, doubt: NonNullable<Write['doubt']>): UndoMove {
  const { call, approvalId } = doubt;
  const unknown = `It is unknown whether ${call.tool} (${call.callId}) took effect`;
  if (approvalId !== undefined)
    return {
      is: 'wait',
      waitingFor: 'approval',
      reason: `${unknown}. Approval ${approvalId} asks about that.`,
    };
  return named(undo.pinned.definition.tools, call.tool)
    ? { is: 'settle', write, doubt }
    : stuck(`${unknown}, and ${undo.summary.definition} no longer has that tool.`);
}

/** Undefined if the call's request cannot land any more. */
export function deadlineOfDoubt({ run, call }: Held): string | undefined {
  const last = call.attempts.at(-1);
  return last && settlingOf(run, call) && iso(last.deadline);
}

/** A child's writes are undone by a run of its own definition, so that its tools, rules and halts apply. */
function delegating(undo: RunState, write: Write, child: RunState, family: Family): UndoMove {
  const { runId } = child.summary;
  const waitFor = (what: string, waitingFor: WaitingFor | null = null): Wait => ({
    is: 'wait',
    waitingFor,
    reason: `It waits for ${what}.`,
  });
  if (!isOver(child)) return waitFor(`the end of the child run ${runId}`);
  const isOwn = (id: string): boolean =>
    undo.undo?.delegated.some(({ undoRunId }) => undoRunId === id) ?? false;
  const last = child.sequels.findLast(({ kind }) => kind === 'undo');
  const theirs = last && family.get(last.sequelId);
  if (last && !(last.isStarted && theirs && isOver(theirs))) {
    if (theirs?.stage === 'queued' && !isOver(theirs)) return { is: 'take_over', undoRunId: last.sequelId };
    return waitFor(`run ${last.sequelId}, which undoes the child run ${runId}`, theirs?.summary.waitingFor);
  }
  if (theirs && isOwn(theirs.summary.runId)) {
    const { status, fault, outcome } = theirs.summary;
    const reason = `Run ${theirs.summary.runId} did not undo all of the child run ${runId}. ${outcome}`;
    return { is: 'stop', status: status === 'failed' ? status : 'stopped', fault: fault ?? 'policy', reason };
  }
  const undoRunId = nextSequelId(child, 'undo');
  return isOwn(undoRunId) ? { is: 'start_child', write, child } : { is: 'delegate', write, undoRunId };
}
