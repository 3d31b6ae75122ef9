// Why a run that reads `running` does not move.
import { shorten, type Blocker, type Task } from '@belay/contracts';
import { iso } from './draft.ts';
import { awaitsBudget, needsSlot, type RunState } from './state.ts';
import { plannedTasks, type Planned } from './tasks.ts';

const ERROR_LENGTH = 200;

/** The name of the service that would take the task, if none is known to be running. */
export type MissingWorker = (task: Task) => string | undefined;

export function blockerOf(state: RunState, now: number, missingWorker?: MissingWorker): Blocker | null {
  if (state.summary.status !== 'running') return null;
  const planned = plannedTasks(state);
  return queuedBehind(state) ?? unattended(planned, missingWorker) ?? retrying(state, planned, now);
}

function queuedBehind(state: RunState): Blocker | undefined {
  const { name, concurrency, model } = state.pinned.definition;
  if (state.stage === 'queued')
    return { kind: 'thread', detail: 'It waits for the earlier runs of its thread to end.' };
  if (needsSlot(state))
    return { kind: 'concurrency', detail: `It waits for a place: ${name} has concurrency ${concurrency}.` };
  if (awaitsBudget(state))
    return { kind: 'budget', detail: `Other model calls hold what is left of the budget ${model.budget}.` };
  return undefined;
}

function unattended(planned: readonly Planned[], missingWorker?: MissingWorker): Blocker | undefined {
  for (const { task } of planned) {
    const service = missingWorker?.(task);
    if (service) return { kind: 'worker', detail: `No ${service} is running for the pool ${task.pool}.` };
  }
  return undefined;
}

/** It holds during a try too, so that the reason does not flicker while something is down. */
function retrying({ model, context }: RunState, planned: readonly Planned[], now: number): Blocker | null {
  const outage = context.readOutage;
  for (const { task, readyAt } of planned) {
    const next = readyAt > now ? `The next try is at ${iso(readyAt)}.` : 'It is being tried again.';
    if (task.kind === 'plan_requested' && model.error !== undefined)
      return { kind: 'model', detail: failed(`The model ${model.name}`, model.error, next) };
    if (task.kind === 'read_requested' && task.purpose === outage?.purpose && task.name === outage.name)
      return { kind: 'tool', detail: failed(`Reading ${task.name}`, outage.error, next) };
    if (task.kind === 'execution_requested' && readyAt > now)
      return { kind: 'tool', detail: `The tool ${task.tool} failed. ${next}` };
  }
  return null;
}

function failed(what: string, error: string, next: string): string {
  return `${what} failed (${shorten(error, ERROR_LENGTH)}). ${next}`;
}
