import { DEFAULT_POOL, named, type ReadTask, type Task } from '@belay/contracts';
import { isOpen, isOver, timeoutAt, toolOf, type Call, type RunState } from './state.ts';
import { nextLook } from './timing.ts';

/** Tasks go to workers. The rest is for the ledger itself. */
export type Work =
  | Task
  /** A deadline has passed: decide `tick`. */
  | { readonly kind: 'tick' }
  | { readonly kind: 'take_turn' }
  | { readonly kind: 'check_halt'; readonly haltId: string }
  | { readonly kind: 'wake'; readonly at: number };

/** The longest that work lost by the bus, or by a ledger that crashed, stays lost. */
const LONGEST_SILENCE_MS = 30_000;
/** The same for a lost notice that a turn has come or a halt is lifted. */
const LONGEST_DOZE_MS = 120_000;

export function due(state: RunState, now: number): Work[] {
  if (state.stage === 'new' || isOver(state)) return [];
  const deadline = Math.min(timeoutAt(state), ...state.calls.map(deadlineOf));
  if (deadline <= now) return [{ kind: 'tick' }];

  const planned = plannedTasks(state);
  const work: Work[] = planned.filter(({ readyAt }) => readyAt <= now).map(({ task }) => task);
  if (state.stage === 'queued') work.push({ kind: 'take_turn' });
  if (state.haltId !== undefined) work.push({ kind: 'check_halt', haltId: state.haltId });

  const later = planned.map(({ readyAt }) => readyAt).filter((readyAt) => readyAt > now);
  const at = Math.min(deadline, lookAgainAt(state, now), ...later);
  return at === Infinity ? work : [...work, { kind: 'wake', at }];
}

function lookAgainAt(state: RunState, now: number): number {
  if (state.summary.waitingFor === 'approval') return Infinity;
  const dozing = state.stage === 'queued' || state.summary.waitingFor === 'halt';
  return nextLook(now, state.changedAt, dozing ? LONGEST_DOZE_MS : LONGEST_SILENCE_MS);
}

/** When the call moves on by itself if nobody else moves it. */
export function deadlineOf({ phase }: Call): number {
  if (phase.is === 'granted') return phase.lapsesAt;
  if (phase.is === 'running') return phase.deadline;
  return phase.is === 'reviewing' ? phase.expiresAt : Infinity;
}

/** The tasks that were due as soon as the last event was stored, and so were announced with it. */
export function announcedTasks(state: RunState): Task[] {
  return due(state, state.changedAt).filter(isTask);
}

export function isTask(work: Work): work is Task {
  return 'id' in work;
}

/** The task with this id, if the run still waits for it. Needs no clock, so workers and ledgers agree. */
export function awaitedTask(state: RunState, id: string): Task | undefined {
  return plannedTasks(state).find(({ task }) => task.id === id)?.task;
}

interface Planned {
  readonly task: Task;
  readonly readyAt: number;
}

function plannedTasks(state: RunState): Planned[] {
  if (state.stage !== 'looping' || state.haltId !== undefined || isOver(state)) return [];
  const { runId } = state.summary;
  if (!state.calls.some(isOpen)) {
    const [step, attempt] = [state.step + 1, state.modelFailures + 1];
    const task = {
      kind: 'plan_requested',
      id: `${runId}-${step}-${attempt}`,
      pool: DEFAULT_POOL,
      step,
      attempt,
    } as const;
    return [{ task, readyAt: state.modelReadyAt }];
  }
  return [...checking(state), ...state.calls.flatMap((call) => acting(state, call))];
}

/** One verdict request for all the calls, so that they are judged in order, once every lookup is in. */
function checking(state: RunState): Planned[] {
  const calls = state.calls.filter(({ phase }) => phase.is === 'checking');
  if (calls.length === 0) return [];
  const lookups = calls.flatMap((call) =>
    (named(state.pinned.definition.grants, call.tool)?.lookup ?? []).flatMap(({ name, tool }, index) => {
      const id = `${call.callId}-lookup-${call.round}-${index}`;
      return Object.hasOwn(call.lookups, name)
        ? []
        : [readTask(state, call, { id, purpose: 'lookup', name, tool })];
    }),
  );
  if (lookups.length > 0) return lookups.map((task) => ({ task, readyAt: 0 }));
  const rounds = state.calls.reduce((sum, { round }) => sum + round, 0);
  const id = `${state.summary.runId}-check-${state.step}-${rounds}`;
  return [{ task: { kind: 'check_requested', id, pool: DEFAULT_POOL }, readyAt: 0 }];
}

function acting(state: RunState, call: Call): Planned[] {
  const { callId, phase } = call;
  if (phase.is !== 'granted' && phase.is !== 'reconciling') return [];
  const { name: tool, pool, reconcile } = toolOf(state.pinned.definition, call.tool);
  const attempt = call.attempts.length + 1;
  if (phase.is === 'granted') {
    const task = {
      kind: 'execution_requested',
      id: `${callId}-${attempt}`,
      pool,
      callId,
      tool,
      attempt,
    } as const;
    return [{ task, readyAt: phase.readyAt }];
  }
  if (reconcile === undefined) return [];
  const id = `${callId}-reconcile-${call.attempts.length}`;
  const task = readTask(state, call, { id, purpose: 'reconcile', name: tool, tool: reconcile.tool });
  return [{ task, readyAt: phase.readyAt }];
}

function readTask(
  state: RunState,
  call: Call,
  read: Pick<ReadTask, 'id' | 'purpose' | 'name' | 'tool'>,
): ReadTask {
  const { pool } = toolOf(state.pinned.definition, read.tool);
  return { kind: 'read_requested', pool, callId: call.callId, ...read };
}
