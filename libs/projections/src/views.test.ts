import { join } from 'node:path';
import {
  approvalQuery,
  partitionOf,
  PARTITIONS,
  runQuery,
  type Envelope,
  type EventBody,
} from '@belay/contracts';
import { EMPTY_HEAD, eventIdOf, runStream, chain } from '@belay/core';
import {
  allow,
  at,
  cancel,
  claim,
  deny,
  hold,
  HOUR,
  LOST,
  park,
  performs,
  person,
  pin,
  propose,
  reply,
  report,
  review,
  Scenario,
  start,
  START,
  tickAfter,
  wait,
  type Step,
} from '@belay/core/testing';
import type { EventStore } from '@belay/store';
import { temporaryStore } from '@belay/store/testing';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Views } from './views.ts';
import { WakeupIndex } from './wakeup-index.ts';

const PINNED = pin();
const contents = new Map<string, string>();

/** A run that starts `ms` after the others' time. */
function run(id: string, ms = 0, ...steps: (Step | Step[])[]) {
  return new Scenario(PINNED, id).given(wait(ms), start({ id }), ...steps);
}

const streamOf = ({ state }: Scenario) => runStream(state.summary.runId);

/** Appends those of `events` that the stream lacks. */
async function append(store: EventStore, stream: string, events: (EventBody & Envelope)[]) {
  const { length } = await store.read(stream, 0, 10_000);
  const records = events
    .slice(length)
    .map((event) => ({ id: eventIdOf(event.hash), type: event.type, json: JSON.stringify(event) }));
  expect(await store.append(stream, length - 1, records)).toBe('appended');
}

async function save(store: EventStore, ...runs: Scenario[]) {
  for (const { contents: own } of runs) for (const [hash, json] of own) contents.set(hash, json);
  await Promise.all(runs.map((it) => append(store, streamOf(it), it.events)));
}

function chainAll(stream: string, ...bodies: (EventBody & Record<string, unknown>)[]) {
  let head = EMPTY_HEAD;
  return bodies.map((body) => (head = chain(body, { stream }, head, at(0)).event) as EventBody & Envelope);
}

async function open(folder: string, store: EventStore, file = 'views.db') {
  const views = await Views.open(join(folder, file), {
    store,
    readContent: async (hash) => contents.get(hash)!,
  });
  onTestFinished(() => views.close());
  return views;
}

async function setUp(...runs: Scenario[]) {
  const { folder, store } = await temporaryStore();
  await save(store, ...runs);
  return { folder, store, views: await open(folder, store) };
}

const page = (views: Views, query = {}) => views.runs(runQuery.parse(query));
const listed = async (views: Views, query = {}) =>
  (await page(views, query)).runs.map(({ intentId }) => intentId);

describe('the list of runs', () => {
  test("shows each run's own summary, newest first, and reads the caller's writes", async () => {
    const [older, newer] = [run('a', 0, performs('look')), run('b', 1, propose('pay'), review())];
    const { store, views } = await setUp(older, newer);
    expect(await listed(views, { status: 'running' })).toEqual(['a']);
    await save(store, older.given(reply()));
    expect((await page(views)).runs).toEqual([newer.state.summary, older.state.summary]);
    const filters = [{ status: 'completed' }, { since: at(1) }, { intentId: 'a' }, { definition: 'bank' }];
    expect(await Promise.all(filters.map((filter) => listed(views, filter)))).toEqual([
      ['a'],
      ['b'],
      ['a'],
      [],
    ]);
  });

  test('pages through runs of one instant exactly once, as others arrive, on any ledger', async () => {
    const { folder, store, views } = await setUp(...['a', 'b', 'c', 'd'].map((id) => run(id)));
    const first = await page(views, { limit: 2 });
    await save(store, run('newer', 1));
    const second = await page(await open(folder, store, 'other.db'), { limit: 2, cursor: first.nextCursor });
    expect([...first.runs, ...second.runs].map(({ intentId }) => intentId).toSorted()).toEqual([
      'a',
      'b',
      'c',
      'd',
    ]);
    expect(second.nextCursor).toBeNull();
    await expect(page(views, { cursor: 'nonsense' })).rejects.toMatchObject({ refusal: { code: 'invalid' } });
  });
});

test('approvals are listed oldest first with their arguments whole, and show how each ended', async () => {
  const args = { text: 'x'.repeat(300_000) };
  const asks = [propose('pay'), review()];
  const { views } = await setUp(
    run('a', 0, propose({ tool: 'pay', args }), review()),
    run('b', 1, asks, person('approve', { onBehalfOf: 'carol' })),
    run('c', 2, asks, tickAfter(24 * HOUR)),
    run('d', 3, asks, cancel),
  );
  expect((await views.approvals(approvalQuery.parse({}))).approvals).toMatchObject([{ args }]);
  const { approvals } = await views.approvals(approvalQuery.parse({ status: 'all' }));
  expect(approvals.map(({ status, decidedBy }) => [status, decidedBy])).toEqual([
    ['pending', null],
    ['decided', 'bob for carol (claimed)'],
    ['expired', null],
    ['withdrawn', null],
  ]);
});

test('a budget shows what is spent or held, exactly', async () => {
  const { store, views } = await setUp();
  const held = (amount: string, holdId: number) => ({
    type: 'budget_held',
    ...hold(amount, holdId),
    runId: 'a',
    purpose: '',
  });
  const settled = { type: 'budget_settled', holdId: 1, held: '5', spent: '0.2' };
  await append(store, 'budget-1', chainAll('budget-1', held('0.1', 0), held('5', 1), settled));
  expect(
    (await views.budgetUses([{ name: 'money', window: 'total' }], { order: 'key', limit: 9 })).uses,
  ).toMatchObject([{ key: '', used: '0.3' }]);
});

describe('the index of open runs', () => {
  const ALL = [...Array(PARTITIONS).keys()];
  async function setUpIndex(...runs: Scenario[]) {
    const { folder, store } = await temporaryStore();
    await save(store, ...runs);
    const index = await WakeupIndex.open(join(folder, 'wakeups.db'), { store, readContent: async () => '' });
    onTestFinished(() => index.close());
    return { store, index };
  }
  const dueAt = async (index: WakeupIndex, ms: number, partitions = ALL) =>
    (await index.dueStreams({ now: START + ms, limit: 10, partitions, withTriggers: false })).map(
      ({ stream }) => stream,
    );

  test('holds a run from its start to its end, at the time that the latest look chose', async () => {
    const going = run('a');
    const { store, index } = await setUpIndex(going, run('b', 0, reply()));
    expect(await dueAt(index, 2000)).toEqual([streamOf(going)]);
    index.setWakeup(streamOf(going), { seq: 2, at: START + 9000 });
    expect(await dueAt(index, 8999)).toEqual([]);
    index.setWakeup(streamOf(going), { seq: 1, at: null });
    expect(await dueAt(index, 9000)).toEqual([streamOf(going)]);
    await save(store, going.given(cancel));
    expect(await dueAt(index, HOUR)).toEqual([]);
  });

  test('gives, counts and wakes only the streams of the partitions asked for', async () => {
    const [mine, other] = [run('a'), run('b')];
    const { index } = await setUpIndex(mine, other);
    const own = [partitionOf(streamOf(mine))];
    expect(await dueAt(index, 2000, own)).toEqual([streamOf(mine)]);
    expect(index.activeRuns(own)).toBe(1);
    await index.wakeBusy(own);
    expect(await dueAt(index, 0)).toEqual([streamOf(mine)]);
  });

  test('counts the runs that are active, by their events and then by what a look found', async () => {
    const [going, queued] = [run('a'), run('b')];
    const asleep = run('c', 0, propose('pay'), allow(), claim(), report(LOST));
    const { store, index } = await setUpIndex(going, queued, asleep, run('d', 0, park), run('e', 0, reply()));
    const active = async () => (await dueAt(index, 0), index.activeRuns(ALL));
    expect(await active()).toBe(2);
    index.setWakeup(streamOf(queued), { seq: 2, at: START + 9000, active: false });
    index.retryAt(streamOf(going), 2, START);
    expect(await active()).toBe(1);
    await save(store, asleep.given(person('retry')));
    expect(await active()).toBe(2);
    await save(store, going.given(cancel));
    expect(await active()).toBe(1);
  });

  test('counts a run that became active during a look that failed', async () => {
    const starting = run('a');
    const { index } = await setUpIndex(starting);
    index.setWakeup(streamOf(starting), { seq: 2, at: START + 9000, active: false });
    await dueAt(index, 0);
    index.setWakeup(streamOf(starting), { seq: 3, at: START + 9000, active: true });
    index.retryAt(streamOf(starting), 2, START);
    await dueAt(index, 0);
    expect(index.activeRuns(ALL)).toBe(1);
  });

  test.each([
    ['resumed', person('retry')],
    ['parked', park],
  ])('wakes a sleeping run that another ledger %s', async (_, step) => {
    const asleep = run('a', 0, propose('pay'), allow(), claim(), report(LOST));
    const { store, index } = await setUpIndex(asleep);
    index.setWakeup(streamOf(asleep), { seq: asleep.events.length - 1, at: null, idle: true });
    await index.wakeBusy(ALL);
    expect(await dueAt(index, HOUR)).toEqual([]);
    await save(store, asleep.given(step));
    expect(await dueAt(index, HOUR)).toEqual([streamOf(asleep)]);
  });

  test('keeps a run due that a revocation woke, until a later look than the one before it', async () => {
    const asleep = run('a', 0, propose('pay'), review());
    const { store, index } = await setUpIndex(asleep);
    const found = { seq: asleep.events.length - 1, at: null, idle: true };
    index.setWakeup(streamOf(asleep), found);
    await append(store, 'control', chainAll('control', { type: 'key_revoked', keyId: 'key_ann', by: 'bob' }));
    // Any query folds the revocation, here before the look is saved.
    await index.latestVersions();
    expect(await dueAt(index, 0)).toEqual([streamOf(asleep)]);
    expect(await dueAt(index, 0)).toEqual([streamOf(asleep)]);
    index.setWakeup(streamOf(asleep), found);
    expect(await dueAt(index, HOUR)).toEqual([]);
  });
});

describe('the checkpoint', () => {
  test('lets a reopened file go on where it was', async () => {
    const growing = run('a', 0, performs('look'), propose('look'));
    const { folder, store, views } = await setUp(growing);
    await page(views);
    await save(store, growing.given(deny()));
    await page(views);
    await views.close();
    await save(store, growing.given(reply()));
    const readAll = vi.spyOn(store, 'readAll');
    expect((await page(await open(folder, store))).runs).toEqual([growing.state.summary]);
    expect(readAll.mock.calls.map(([{ after }]) => after)).not.toContain(undefined);
  });

  test('lets two connections share the file, and fold each event once', async () => {
    const growing = run('a');
    const { folder, store, views } = await setUp(growing);
    const both = [views, await open(folder, store)];
    for (let step = 0; step < 3; step++) {
      await save(store, growing.given(performs('look', step)));
      both.push(await open(folder, store));
      for (const { runs } of await Promise.all(both.map((it) => page(it))))
        expect(runs).toEqual([growing.state.summary]);
    }
  });

  test('is reached over several pages of the feed', async () => {
    const { store, views } = await setUp();
    const held = Array.from({ length: 1100 }, (_, holdId) => ({
      type: 'budget_held',
      ...hold('1', holdId),
      runId: 'a',
      purpose: '',
    }));
    await append(store, 'budget-1', chainAll('budget-1', ...held));
    expect(
      (await views.budgetUses([{ name: 'money', window: 'total' }], { key: '', order: 'key', limit: 9 }))
        .uses,
    ).toMatchObject([{ key: '', used: '1100' }]);
  });

  test.each([
    ['an empty store', [], []],
    ['another, longer store', [run('x'), run('y', 1), run('z', 2), run('w', 3)], ['w', 'z', 'y', 'x']],
    ['an older copy of its store', [run('a')], ['a']],
    [
      'an older copy that has grown again',
      [run('a'), run('b', 1), run('c', 2), run('d', 3)],
      ['d', 'c', 'b', 'a'],
    ],
  ])('is not trusted with %s', async (_, runs, expected) => {
    const { folder, views } = await setUp(run('a'), run('b', 1, propose('look'), allow()));
    expect(await listed(views)).toEqual(['b', 'a']);
    await views.close();
    const { store } = await temporaryStore();
    await save(store, ...runs);
    expect(await listed(await open(folder, store))).toEqual(expected);
  });
});
