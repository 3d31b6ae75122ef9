import { closeSync, openSync, statSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { FoldError, runIdOf, runQuery, type CustomProjection } from '@belay/contracts';
import { eventIdOf, runStream } from '@belay/core';
import { pin, reply, Scenario, start } from '@belay/core/testing';
import { openDatabase, type EventStore } from '@belay/store';
import { temporaryStore } from '@belay/store/testing';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Views } from './views.ts';

const PINNED = pin();
const eventually = (check: () => unknown) => vi.waitFor(check, { timeout: 50_000, interval: 5 });

/** Counts runs in this process, where a real one would ask another. */
const counter = ({ evolve = (count: number) => count + 1 } = {}): CustomProjection => ({
  name: 'counter',
  version: 1,
  events: ['run_started'],
  fold: async (events, stateOf) =>
    new Map([['all', String(events.reduce((count) => evolve(count), Number(stateOf('all') ?? 0)))]]),
});
const only = (...loaded: CustomProjection[]) => ({ loaded, failed: new Map() });

/** Three ended runs, in a store whose pages are short, and whose reads from one position can be held up. */
async function setUp() {
  const { folder, store } = await temporaryStore();
  const file = join(folder, 'views.db');
  const log = { length: 0, readsFromStart: 0 };
  let hold: { after: string | undefined; released: Promise<void> } | undefined;
  const readAll: EventStore['readAll'] = async (query) => {
    if (query.after === undefined) log.readsFromStart++;
    if (hold && query.after === hold.after) await hold.released;
    return store.readAll({ ...query, limit: Math.min(query.limit, 2) });
  };
  const paged = Object.assign(Object.create(store), { readAll });

  async function addRun(id: string) {
    const { events, state } = new Scenario(PINNED, id).given(start({ id }), reply());
    const records = events.map((it) => ({ id: eventIdOf(it.hash), type: it.type, json: JSON.stringify(it) }));
    await store.append(runStream(state.summary.runId), -1, records);
    log.length += records.length;
  }

  async function open(...custom: CustomProjection[]) {
    const views = await Views.open(file, { store: paged, readContent: async () => '' });
    views.define(only(...custom));
    onTestFinished(() => views.close());
    return views;
  }

  function holdReads(after?: string) {
    let release!: () => void;
    hold = { after, released: new Promise((resolve) => (release = resolve)) };
    onTestFinished(release);
    return release;
  }

  function tables() {
    const database = openDatabase(file, { synchronous: 'OFF' });
    onTestFinished(() => void database.close());
    return database.prepare(`SELECT name FROM sqlite_schema WHERE type = 'table'`).pluck().all();
  }

  for (const id of ['a', 'b', 'c']) await addRun(id);
  return { file, store, log, addRun, open, holdReads, tables };
}

const runsOf = async (views: Views) => (await views.runs(runQuery.parse({}))).runs;
const counted = async (views: Views) => (await views.entry('counter', 'all'))?.state;
const statusOf = async (views: Views, name: string) => (await views.status()).find((it) => it.name === name);

async function ending(views: Views, rebuildId: string) {
  await eventually(() => expect(views.readRebuild(rebuildId)?.state).not.toBe('running'));
  return views.readRebuild(rebuildId);
}

test('a copy goes on from its anchor when events just before that have been deleted', async () => {
  const { file, store, log } = await setUp();
  const sources = { store, readContent: async () => '' };
  const evolve = vi.fn((sum: number) => sum + 1);
  async function count() {
    const views = await Views.open(file, sources);
    views.define(only(counter({ evolve })));
    return counted(views).finally(() => views.close());
  }
  expect(await count()).toBe(3);
  await store.truncate(runStream(runIdOf('shop', 'a')), log.length / 3 - 1);
  expect(await count()).toBe(3);
  expect(evolve).toHaveBeenCalledTimes(3);
});

describe('a rebuild', () => {
  test('leaves the old copy answering, new writes included, until the new one takes over', async () => {
    const { log, addRun, open, holdReads, tables } = await setUp();
    const views = await open();
    await views.status();
    const tablesBefore = tables();
    const release = holdReads('2');

    views.startRebuild('first', 'runs');
    await eventually(() =>
      expect(views.readRebuild('first')).toMatchObject({ events: 2, total: log.length }),
    );
    await addRun('d');
    const during = await runsOf(views);
    expect(during).toHaveLength(4);
    expect(await statusOf(views, 'runs')).toMatchObject({ state: 'rebuilding', lag: 0 });
    expect(await views.problems()).toEqual([]);
    release();

    expect(await ending(views, 'first')).toMatchObject({ state: 'done', events: log.length });
    expect(await runsOf(views)).toEqual(during);
    await eventually(() => (views.maintain(), expect(tables()).toHaveLength(tablesBefore.length)));
    expect(tables()).not.toEqual(tablesBefore);
  });

  test('that was cut short goes on in the next process, from where it was', async () => {
    const { log, addRun, open, holdReads } = await setUp();
    for (const id of ['d', 'e']) await addRun(id);
    const first = await open(counter());
    await first.status();
    // Its first page ends with the start of the second run, and its next with that of the fourth.
    const release = holdReads(String(log.length / 5 + 1));
    first.startRebuild('first', 'counter');
    await eventually(() => expect(first.readRebuild('first')?.events).toBeGreaterThan(0));
    const closed = first.close();
    release();
    await closed;

    const evolve = vi.fn((count: number) => count + 1);
    const second = await open(counter({ evolve }));
    expect(await statusOf(second, 'counter')).toMatchObject({ state: 'rebuilding', events: log.length });
    second.maintain();

    await eventually(async () => expect((await statusOf(second, 'counter'))?.state).toBe('current'));
    expect(await counted(second)).toBe(5);
    expect(evolve).toHaveBeenCalledTimes(1);
  });

  test('is done once by ledgers that share the file', async () => {
    const { open } = await setUp();
    const evolve = vi.fn((count: number) => count + 1);
    const [one, other] = [await open(counter({ evolve })), await open(counter({ evolve }))];
    await one.status();
    evolve.mockClear();

    for (const views of [one, other]) views.startRebuild('shared', undefined);

    for (const views of [one, other]) expect((await ending(views, 'shared'))?.state).toBe('done');
    expect([await counted(one), await counted(other), evolve.mock.calls.length]).toEqual([3, 3, 3]);
  });

  test('whose fold throws keeps the old copy, and a second one starts over', async () => {
    const views = await (await setUp()).open(counter());
    await views.status();
    const evolve = (count: number) => {
      if (count === 202) throw new FoldError('No such luck.');
      return count + 101;
    };
    views.define(only(counter({ evolve })));
    views.startRebuild('first', undefined);

    expect(await ending(views, 'first')).toMatchObject({
      state: 'failed',
      error: expect.stringContaining('No such luck.'),
    });
    expect([await counted(views), (await statusOf(views, 'counter'))?.state]).toEqual([3, 'failed']);

    views.define(only(counter({ evolve: (count) => count + 2 })));
    views.startRebuild('second', 'counter');
    expect((await ending(views, 'second'))?.state).toBe('done');
    expect(await counted(views)).toBe(6);
  });
});

test('a new projection is folded alone, and holds up no other', async () => {
  const { addRun, open, holdReads } = await setUp();
  const views = await open();
  await views.status();
  const release = holdReads();
  views.define(only(counter()));
  views.maintain();
  await addRun('d');

  expect(await runsOf(views)).toHaveLength(4);
  expect(await views.problems()).toEqual([]);
  release();
  expect(await counted(views)).toBe(4);
});

test('a ledger is not ready while its own projections are far behind', async () => {
  const { store, open } = await setUp();
  const filler = Array.from({ length: 20_000 }, () => ({
    id: crypto.randomUUID(),
    type: 'other',
    json: '{}',
  }));
  await store.append('other', -1, filler);
  const views = await open();

  expect(await views.problems()).toContainEqual(
    expect.stringMatching(/^The projection runs is \d+ events behind\.$/),
  );
  await runsOf(views);
  expect(await views.problems()).toEqual([]);
});

test.each([
  [
    'damaged in its last pages',
    (file: string) => {
      const descriptor = openSync(file, 'r+');
      writeSync(descriptor, Buffer.alloc(32_768, 7), 0, 32_768, statSync(file).size - 32_768);
      closeSync(descriptor);
    },
  ],
  [
    'of another kind',
    (file: string) => {
      openDatabase(file, { synchronous: 'OFF' }).exec('PRAGMA application_id = 1').close();
    },
  ],
])('a file that is %s is rebuilt', async (_, spoil) => {
  const { file, log, open } = await setUp();
  const first = await open();
  const before = await runsOf(first);
  await first.close();
  spoil(file);
  log.readsFromStart = 0;

  expect(await runsOf(await open())).toEqual(before);
  expect(log.readsFromStart).toBe(1);
});

describe("a user's projection", () => {
  test("that is slow holds up none of Belay's own, and its mended code takes over the page", async () => {
    const { addRun, open } = await setUp();
    let stop;
    const fold = vi.fn(() => new Promise((_, reject) => (stop = reject)));
    const views = await open({ ...counter(), fold });
    views.maintain();
    const count = counted(views);
    await eventually(() => expect(fold).toHaveBeenCalled());
    await addRun('d');

    expect(await runsOf(views)).toHaveLength(4);
    expect(await views.problems()).toEqual([]);
    views.define(only(counter()));
    stop(new Error('It has been closed.'));
    expect(await count).toBe(4);
  });

  test('keeps its rows while it is being loaded, and while it cannot be', async () => {
    const { addRun, open } = await setUp();
    const first = await open(counter());
    await first.status();
    await first.close();
    await addRun('d');
    const views = await open();
    let loaded;
    views.defineWith(() => new Promise((resolve) => (loaded = resolve)));

    views.maintain();
    expect(await runsOf(views)).toHaveLength(4);
    views.define({ loaded: [], failed: new Map([['counter', 'It hangs.']]) });
    loaded();
    views.maintain();
    expect(await statusOf(views, 'counter')).toMatchObject({ state: 'failed', error: 'It hangs.' });
    await expect(counted(views)).rejects.toThrow('It hangs.');
    expect(() => views.startRebuild('first', 'counter')).toThrow('It hangs.');

    const evolve = vi.fn((count: number) => count + 1);
    views.define(only(counter({ evolve })));
    expect([await counted(views), evolve.mock.calls.length]).toEqual([4, 1]);
  });
});
