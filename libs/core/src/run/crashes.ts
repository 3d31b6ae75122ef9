// Work that keeps taking its worker down ends its own run, so that it stops harming others.
import { LIMITS } from '@belay/contracts';
import type { CommandOf } from './commands.ts';
import type { Draft } from './draft.ts';
import { end } from './ending.ts';
import { plannedTasks } from './tasks.ts';

/**
 * The sweep announces both delayed and lost tasks. One that arrives this soon after it is ready is a first delivery,
 * not a crash.
 */
const FIRST_DELIVERY_MS = 1000;

/** The first start of a task is not logged, so the nth retake follows the nth crash. */
export function retake(draft: Draft, { taskId, takeId }: CommandOf<'retake'>): void {
  const planned = plannedTasks(draft.state).find(({ task }) => task.id === taskId);
  if (planned === undefined || draft.state.answerIds.includes(takeId)) return;
  const retakes = draft.state.crashes[taskId] ?? 0;
  if (retakes === 0 && draft.now < planned.readyAt + FIRST_DELIVERY_MS) return;
  draft.emit({ type: 'work_retaken', taskId, takeId });
  if (retakes + 1 >= LIMITS.crashes) endForCrashes(draft, `Its ${planned.task.kind} work`);
}

export function endForCrashes(draft: Draft, what: string): void {
  const outcome = `${what} was started ${LIMITS.crashes} times, and each time its worker crashed or went silent.`;
  end(draft, { status: 'failed', outcome, unmet: ['work that a worker can survive'], fault: 'runtime' });
}
