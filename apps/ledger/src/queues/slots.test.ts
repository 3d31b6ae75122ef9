import { decideQueue, EMPTY_QUEUE, evolveQueue, NO_VERSIONS } from '@belay/core';
import { cancel, pin, Scenario, start } from '@belay/core/testing';
import { expect, test } from 'vitest';
import { Slots } from './slots.ts';

/** Runs in line for `concurrency` places, on the real core and with no store. */
async function inLine(count: number, concurrency: number) {
  const runs = Array.from({ length: count }, (_, id) =>
    new Scenario(pin({ concurrency }), `${id}`).given(start()),
  );
  let queue = EMPTY_QUEUE;
  const slots = new Slots(
    { execute: async (_stream, command) => (queue = decideQueue(queue, command).reduce(evolveQueue, queue)) },
    {
      async execute(runId, command) {
        const run = runs.find(({ state }) => state.summary.runId === runId)!;
        run.execute(command);
        return run;
      },
    },
    { versions: async () => NO_VERSIONS },
  );
  for (const { state } of runs) await slots.take(state, false);
  const holders = () =>
    runs.flatMap(({ state }, id) => (state.slot.held && !state.summary.endedAt ? id : []));
  return { runs, slots, holders };
}

test('a place goes to the next in line that still wants it', async () => {
  const { runs, slots, holders } = await inLine(5, 2);
  expect(holders()).toEqual([0, 1]);
  runs[2].given(cancel);
  await slots.release(runs[0].given(cancel).state);
  expect(holders()).toEqual([1, 3]);
});

test.each([2, 4, 7])('the line moves on when a crash lost the release of its first %d runs', async (lost) => {
  const { runs, slots, holders } = await inLine(lost + 3, 2);
  for (const run of runs.slice(0, lost)) run.given(cancel);
  for (const run of runs.slice(lost)) await slots.take(run.state, true);
  expect(holders()).toEqual([lost, lost + 1]);
});
