import { TOPICS } from '@belay/contracts';
import { pin } from '@belay/core/testing';
import { expect, it, onTestFinished, vi } from 'vitest';
import { PLATFORM } from '../store/store.module.ts';
import { actor, eventually, ledgersAt } from '../testing/running-ledger.ts';
import { Pace } from './pace.ts';

it('lets in one intent at each interval until the notices stop, and then all', async () => {
  let [elapsed, notify, tick] = [0, undefined, undefined];
  const clock = { elapsed: () => elapsed, after: (_, callback) => (tick = callback) };
  const pace = new Pace({ clock, bus: { listen: (_, listener) => (notify = listener) } });
  expect(pace.turn()).toBeUndefined();
  notify();
  const admitted = [];
  for (const id of 'abcd') void pace.turn().then(() => admitted.push(id));
  const admittedAfter = async (ms) => ((elapsed += ms), await tick(), admitted.join(''));
  expect([await admittedAfter(50), await admittedAfter(50), await admittedAfter(600)]).toEqual([
    'a',
    'ab',
    'abcd',
  ]);
  expect(pace.turn()).toBeUndefined();
});

const intentOf = (id) => ({ intent: { definition: 'shop', id: `${id}`, intent: 'Pay.' }, actor });

/** A ledger whose lists stop at `stall()`, and go on when its result is called. */
async function ledgerWithLists({ stalledFromTheStart = false, triggers } = {}) {
  const world = await ledgersAt('2030-01-01T00:00Z');
  const readAll = world.store.readAll.bind(world.store);
  let stalled;
  vi.spyOn(world.store, 'readAll').mockImplementation(async (query) => {
    if (query.types?.includes('cost')) await stalled;
    return readAll(query);
  });
  let resume;
  const stall = () => ((stalled = new Promise((resolve) => (resume = resolve))), resume);
  if (stalledFromTheStart) stall();
  const ledger = await world.start();
  const notices = vi.fn();
  ledger.get(PLATFORM).bus.listen(TOPICS.listsBehind, notices);
  await ledger.definitions.publish({
    bundle: { definitions: [pin(triggers && { triggers }).definition], budgets: [], alerts: [] },
    actor,
  });
  return { world, ledger, notices, stall, resume: () => resume() };
}

it('slows intake while the lists are behind, refuses a long line, and recovers', async () => {
  const { world, ledger, notices, stall, resume } = await ledgerWithLists();
  await ledger.views.runs({ limit: 1 });
  const sweeps = world.store.readAll.mock.calls.length;
  await eventually(() => expect(world.store.readAll.mock.calls.length).toBeGreaterThan(sweeps + 20));
  stall();
  try {
    await eventually(() => (world.pass(500), expect(notices).toHaveBeenCalled()));
    const burst = await Promise.allSettled(
      Array.from({ length: 120 }, (_, id) => ledger.runs.submit(intentOf(id))),
    );
    const refusals = burst.flatMap(({ reason }) => reason?.refusal ?? []);
    expect(refusals.length).toBeGreaterThan(0);
    expect(refusals.length).toBeLessThanOrEqual(20);
    expect(refusals[0]).toMatchObject({
      code: 'overloaded',
      message: expect.stringContaining('lists are behind'),
    });
  } finally {
    resume();
  }
  await ledger.views.runs({ limit: 1 });
  await eventually(async () => {
    world.pass(1000);
    await Promise.all(Array.from({ length: 120 }, (_, id) => ledger.runs.submit(intentOf(`later-${id}`))));
  });
});

it('goes on sweeping while a firing waits its turn, and puts that firing in line only once', async () => {
  const triggers = [{ kind: 'schedule', schedule: '0 9 * * *', intent: 'Go.' }];
  const { world, ledger, notices, stall, resume } = await ledgerWithLists({ triggers });
  await ledger.views.runs({ limit: 1 });
  const reads = () => world.store.readAll.mock.calls.length;
  const sweepOn = (stepMs, until = reads() + 20) =>
    eventually(() => (world.pass(stepMs), expect(reads()).toBeGreaterThan(until)));
  await sweepOn(0);
  let letIn;
  const line = new Promise((resolve) => (letIn = resolve));
  const turn = vi.spyOn(Pace.prototype, 'turn').mockReturnValue(line);
  onTestFinished(() => turn.mockRestore());
  stall();
  try {
    await eventually(() => (world.pass(500), expect(notices).toHaveBeenCalled()));
    // As when the ledger that began the firing has died, the sweep takes its next step.
    ledger.triggers.firings.setMoving(false);
    world.setClock('2030-01-01T09:00Z');
    await eventually(() => (world.pass(100), expect(turn).toHaveBeenCalled()));
    for (let looks = 0; looks < 3; looks += 1) await sweepOn(500);
    expect(turn).toHaveBeenCalledOnce();
  } finally {
    letIn();
    resume();
  }
  await eventually(async () => expect((await ledger.views.runs({ limit: 9 })).runs).toHaveLength(1));
});

it('does not slow intake for lists that are being filled for the first time', async () => {
  const { world, notices, resume } = await ledgerWithLists({ stalledFromTheStart: true });
  const sweeps = world.store.readAll.mock.calls.length;
  await eventually(
    () => (world.pass(500), expect(world.store.readAll.mock.calls.length).toBeGreaterThan(sweeps + 50)),
  );
  resume();
  expect(notices).not.toHaveBeenCalled();
});
