// The tasks that a run waits for. Needs no clock, so workers and ledgers agree.
import { DEFAULT_POOL, named, type ReadTask, type Task } from '@belay/contracts';
import { callsInTurn } from './judging-order.ts';
import { checksOf, nextMove } from './next-move.ts';
import { settleTime } from './settling.ts';
import {
  awaitsBudget,
  isBetweenSteps,
  isLedgerTool,
  isOver,
  isPending,
  isQueued,
  toolKey,
  toolOf,
  turnIsOver,
  type Call,
  type RunState,
} from './state.ts';

export interface Planned {
  readonly task: Task;
  readonly readyAt: number;
}

export function awaitedTask(state: RunState, id: string): Task | undefined {
  return plannedTasks(state).find(({ task }) => task.id === id)?.task;
}

export function awaitsCheck(state: RunState): boolean {
  return plannedTasks(state).some(({ task }) => task.kind === 'check_requested');
}

export function isFreeToMove(state: RunState): boolean {
  return state.stage !== 'new' && state.haltId === undefined && !isOver(state) && !isQueued(state);
}

export function awaitsMove(state: RunState): boolean {
  return isBetweenSteps(state) && !turnIsOver(state);
}

export function plannedTasks(state: RunState): Planned[] {
  if (!isFreeToMove(state)) return [];
  const next = awaitsMove(state) ? betweenSteps(state) : undefined;
  if (next && !state.calls.some(isPending)) return next;
  return checking(state).concat(next ?? [], ...state.calls.map((call) => acting(state, call)));
}

function betweenSteps(state: RunState): Planned[] {
  const { runId } = state.summary;
  const move = nextMove(state);
  if (move.is === 'read') {
    return move.sources.map((source) => {
      const id = `${runId}-context-${state.step}-${state.pinned.definition.context?.indexOf(source)}`;
      return read(state, { id, purpose: 'context', name: source.name, tool: source.tool });
    });
  }
  if (move.is === 'verify') {
    return move.checks.map((check) => {
      const id = `${runId}-verify-${state.step}-${checksOf(state).indexOf(check)}`;
      return read(state, {
        id,
        purpose: 'verify',
        name: check.name,
        ...(check.read && { tool: check.read.tool }),
      });
    });
  }
  if (move.is !== 'plan' || awaitsBudget(state)) return [];
  const [step, attempt] = [state.step + 1, state.model.failures + 1];
  const { waits } = state.billing;
  // After a wait it is a new task: the bus may still hold the old one, and would ignore it.
  const id = `${runId}-${step}-${attempt}${waits > 0 ? `-after-${waits}` : ''}`;
  return [
    { task: { kind: 'plan_requested', id, pool: DEFAULT_POOL, step, attempt }, readyAt: state.model.readyAt },
  ];
}

/** One verdict request for all the calls in turn, so that they are judged in order, once the lookups asked for are in. */
function checking(state: RunState): Planned[] {
  const unjudged = state.calls.filter(({ phase }) => phase.is === 'checking').length;
  const calls = unjudged === 0 ? [] : callsInTurn(state).filter(({ phase }) => phase.is === 'checking');
  if (calls.length === 0) return [];
  const lookups: Planned[] = [];
  for (const { callId, round, tool: called, needs, lookups: made } of calls) {
    const wanted = named(state.pinned.definition.grants, called)?.lookup ?? [];
    for (const [index, { name, tool }] of wanted.entries()) {
      const id = `${callId}-lookup-${round}-${index}`;
      if (needs.includes(name) && !Object.hasOwn(made, name))
        lookups.push(read(state, { id, callId, purpose: 'lookup', name, tool }));
    }
  }
  if (lookups.length > 0) return lookups;
  const rounds = state.calls.reduce((sum, { round }) => sum + round, 0);
  // A guard may judge only the first of a large step's calls, and the rest are then a new task.
  const count = calls.length < unjudged ? `${calls.length}of${unjudged}` : unjudged;
  const asked = state.calls.reduce((sum, { needs }) => sum + needs.length, 0);
  const id = `${state.summary.runId}-check-${state.step}-${rounds}-${count}${asked > 0 ? `-with-${asked}` : ''}`;
  return [{ task: { kind: 'check_requested', id, pool: DEFAULT_POOL }, readyAt: 0 }];
}

function acting(state: RunState, call: Call): Planned[] {
  const { callId, phase, tool } = call;
  if (phase.is !== 'granted' && phase.is !== 'reconciling') return [];
  const spec = toolOf(state.pinned.definition, tool);
  if (phase.is === 'reconciling') {
    // The last reading waits for `tool_settled`.
    if (phase.readyAt === settleTime(state, call)) return [];
    const id = `${callId}-reconcile-${call.attempts.length}-${call.readings}`;
    const { task } = read(state, {
      id,
      callId,
      purpose: 'reconcile',
      name: tool,
      tool: spec.reconcile?.tool,
    });
    return [{ task, readyAt: phase.readyAt }];
  }
  if (isLedgerTool(spec)) return [];
  const attempt = call.attempts.length + 1;
  const crashes = state.crashes[toolKey(tool)];
  const task = {
    kind: 'execution_requested',
    id: `${callId}-${attempt}`,
    pool: spec.pool,
    callId,
    tool,
    attempt,
  } as const;
  return [{ task: crashes ? { ...task, crashes } : task, readyAt: phase.readyAt }];
}

function read(state: RunState, task: Omit<ReadTask, 'kind' | 'pool'>): Planned {
  const { definition } = state.pinned;
  // A check without a tool goes wherever the definition's tools go, since the default pool may have no executor.
  const tool = task.tool === undefined ? definition.tools[0] : toolOf(definition, task.tool);
  const outage = task.purpose === 'reconcile' ? undefined : state.context.readOutage;
  // After a wait every read is a new task, so that none that was begun before it counts.
  const id = outage ? `${task.id}-after-${outage.failures}` : task.id;
  return {
    task: { kind: 'read_requested', pool: tool?.pool ?? DEFAULT_POOL, ...task, id },
    readyAt: outage?.readyAt ?? 0,
  };
}
