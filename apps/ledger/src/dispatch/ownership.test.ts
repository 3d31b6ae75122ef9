import { TOPICS } from '@belay/contracts';
import { runStream } from '@belay/core';
import { pin } from '@belay/core/testing';
import { expect, it, vi } from 'vitest';
import { PLATFORM } from '../store/store.module.ts';
import { actor, eventually, ledgersAt } from '../testing/running-ledger.ts';

const TIMEOUT_MS = 10_000;
const OTHER_LIVES_MS = 60_000;

/** One real ledger, and a member that it hears of once, and that does nothing. Nobody plans, so runs can only time out. */
async function besideAnother({ activeRuns = 0, mostActiveRuns = 100 } = {}) {
  const world = await ledgersAt('2030-01-01T08:00Z');
  const ledger = await world.start({ mostActiveRuns });
  const { bus, members } = ledger.get(PLATFORM);
  const { definition } = pin({ loop: { ...pin().definition.loop, timeoutMs: TIMEOUT_MS } });
  await ledger.definitions.publish({ bundle: { definitions: [definition], budgets: [], alerts: [] }, actor });
  bus.broadcast(TOPICS.heartbeat, { ledger: 'other', validMs: OTHER_LIVES_MS, activeRuns });
  await eventually(() => expect(new Set(members.owners())).toEqual(new Set([bus.id, 'other'])));

  const submit = async (id) =>
    (await ledger.runs.submit({ intent: { definition: 'shop', intent: 'Go.', id }, actor })).runId;
  const isMine = (runId) => members.ownerOf(runStream(runId)) === bus.id;
  /** Runs that this ledger owns, and runs that it does not. */
  async function someRuns() {
    const runIds = await Promise.all(Array.from({ length: 40 }, (_, id) => submit(`${id}`)));
    return [runIds.filter(isMine), runIds.filter((runId) => !isMine(runId))];
  }
  async function openOf(runIds) {
    const summaries = await Promise.all(runIds.map((runId) => ledger.runs.summary({ runId })));
    return summaries.filter(({ endedAt }) => endedAt === null).map(({ runId }) => runId);
  }
  /** In steps, with a heartbeat after each, so that this ledger stays a member. */
  async function passAwake(ms) {
    const broadcast = vi.spyOn(bus, 'broadcast');
    for (let left = ms; left > 0; left -= 2000) {
      broadcast.mockClear();
      world.pass(2000);
      await eventually(() => expect(broadcast).toHaveBeenCalledWith(TOPICS.heartbeat, expect.anything()));
    }
  }
  return { ...world, ledger, bus, members, submit, someRuns, openOf, passAwake };
}

it("sweeps only its own runs, and the other's once that has fallen silent", async () => {
  const { someRuns, openOf, passAwake, pass } = await besideAnother();
  const [mine, others] = await someRuns();
  expect(Math.min(mine.length, others.length)).toBeGreaterThan(0);

  await passAwake(TIMEOUT_MS + 4000);
  await eventually(async () => expect(await openOf(mine)).toEqual([]));
  expect(await openOf(others)).toEqual(others);

  pass(OTHER_LIVES_MS);
  await eventually(async () => expect(await openOf(others)).toEqual([]));
});

it('tells the owner when to look at a run that it has appended to, and sends workers there', async () => {
  const { bus, someRuns } = await besideAnother();
  const told = [];
  bus.listen(TOPICS.wakeup('other'), ({ stream }) => told.push(stream));
  const enqueue = vi.spyOn(bus, 'enqueue');

  const [mine, others] = await someRuns();

  await eventually(() => expect(new Set(told)).toEqual(new Set(others.map(runStream))));
  const ownerNamed = (runId) => enqueue.mock.calls.find(([, , work]) => work.runId === runId)[2].owner;
  expect(others.map(ownerNamed)).toEqual(others.map(() => 'other'));
  expect(mine.map(ownerNamed)).toEqual(mine.map(() => undefined));
});

it("counts the other's active runs toward the limit", async () => {
  const { submit, passAwake } = await besideAnother({ activeRuns: 5, mostActiveRuns: 5 });
  await passAwake(4000);

  await expect(submit('a')).rejects.toMatchObject({ refusal: { code: 'overloaded' } });
});

it('hands its streams on as soon as it begins to drain', async () => {
  const { ledger, members } = await besideAnother();

  await ledger.stopIntake();

  expect(new Set(members.owners())).toEqual(new Set(['other']));
});
