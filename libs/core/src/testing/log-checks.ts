// Guarantees that any run's log must show. They read its events, not its state.
import type { Definition, EventOf, RunEvent, RunEventType } from '@belay/contracts';
import { expect } from 'vitest';

export function all<Type extends RunEventType>(events: RunEvent[], type: Type): EventOf<Type>[] {
  return events.filter((event): event is EventOf<Type> => event.type === type);
}

export function pendingApprovals(events: RunEvent[]): EventOf<'approval_requested'>[] {
  const closed = [...all(events, 'approval_decided'), ...all(events, 'approval_withdrawn')];
  return all(events, 'approval_requested').filter(
    ({ approvalId }) => !closed.some((it) => it.approvalId === approvalId),
  );
}

/** Each stage was entered or skipped, in order; each check passed after the last call before it; the output fits. */
export function checkCompleted({ workflow = [], verify = [] }: Definition, events: RunEvent[]): void {
  const stages = events.filter((it) => it.type === 'stage_started' || it.type === 'stage_skipped');
  expect(stages.map(({ stage }) => stage)).toEqual(workflow.map(({ name }) => name));
  const passedLast = (name: string, until: number): void => {
    const before = events.slice(0, until);
    const found = all(before, 'verification').findLast((it) => it.name === name);
    expect(found?.passed, `${name} passed`).toBe(true);
    expect(all(before.slice(found?.seq), 'tool_called'), `nothing was called after ${name}`).toEqual([]);
  };
  for (const { name } of verify) passedLast(name, Infinity);
  for (const [index, { type }] of stages.entries()) {
    const checks = type === 'stage_started' ? workflow[index]?.verify : [];
    for (const { name } of checks ?? []) passedLast(name, stages[index + 1]?.seq ?? Infinity);
  }
  expect(all(events, 'reasoning').at(-1)?.outputProblem).toBeUndefined();
}

export function checkPlaces(events: RunEvent[]): void {
  let held = false;
  for (const { type } of events) {
    if (type === 'slot_taken' || type === 'run_waiting') held = type === 'slot_taken';
    if (type === 'tool_called' || type === 'model_claimed')
      expect(held, 'no claim without a place').toBe(true);
  }
}
