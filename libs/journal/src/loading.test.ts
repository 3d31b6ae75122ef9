import { refuse, RefusedError } from '@belay/contracts';
import { memoryDecider } from '@belay/core';
import { systemClock } from '@belay/service';
import { temporaryStore } from '@belay/store/testing';
import { expect, test, vi } from 'vitest';
import { Contents } from './contents.ts';
import { Journal } from './journal.ts';

const journalOn = (store, clock = systemClock) =>
  new Journal({ store, contents: new Contents(store), clock }, memoryDecider);
const note = (id: string, text = id) => ({ type: 'remember', id, text, runId: 'run', maxItems: 1 });
const idsIn = ({ state }) => state.map(({ id }) => id);

test('a crowd that loads one stream reads its events once', async () => {
  const { store } = await temporaryStore();
  const writer = journalOn(store);
  await Promise.all(Array.from({ length: 100 }, (_, id) => writer.execute('notes', note(`${id}`))));
  const [journal, read] = [journalOn(store), vi.spyOn(store, 'read')];
  const loads = await Promise.all(Array.from({ length: 50 }, () => journal.load('notes')));
  expect(new Set(loads.flatMap(idsIn))).toEqual(new Set(['99']));
  expect(read.mock.settledResults.map(({ value }) => value.length)).toEqual([100, 0]);
});

test.for(['answers late', 'fails'])(
  'a load sees what was stored before it, though an earlier read %s',
  async (fate) => {
    const { store } = await temporaryStore();
    const [writer, journal] = [journalOn(store), journalOn(store)];
    await writer.execute('notes', note('old'));
    const stale = await store.read('notes', 0, 10);
    let end;
    vi.spyOn(store, 'read').mockReturnValueOnce(
      new Promise((resolve, reject) => {
        end = () =>
          fate === 'fails' ? reject(new RefusedError(refuse('unavailable', 'Down.'))) : resolve(stale);
      }),
    );
    const early = journal.load('notes').then(idsIn, () => 'failed');
    await writer.execute('notes', note('new'));
    const late = journal.load('notes').then(idsIn);
    end();
    expect([await early, await late]).toEqual([fate === 'fails' ? 'failed' : ['old'], ['new']]);
  },
);

test('streams with long histories and small states all stay in the cache', async () => {
  const streams = ['a', 'b', 'c', 'd', 'e', 'f'];
  const envelope = { v: 1, at: new Date(0).toISOString(), prev: null, hash: '' };
  // Each of these events stands for 30 MiB of history.
  const refs = { by: { hash: '0'.repeat(64), bytes: 30 * 1024 * 1024 } };
  const read = async (stream) => [
    JSON.stringify({ type: 'note_deleted', id: 'n', by: '', stream, seq: 0, refs, ...envelope }),
  ];
  const journal = journalOn({ read });
  for (const stream of streams) await journal.load(stream);
  expect(streams.filter((stream) => journal.inMemory(stream))).toEqual(streams);
});

test('after a second conflict a ledger pauses, for times that vary and are bounded', async () => {
  const { store } = await temporaryStore();
  const pauses = [];
  let now = 0;
  const journal = journalOn(store, {
    now: () => now++,
    after: (ms, callback) => (pauses.push(ms), callback()),
  });
  const append = vi.spyOn(store, 'append');
  for (let conflict = 0; conflict < 21; conflict++) append.mockResolvedValueOnce('conflict');
  expect(await journal.execute('notes', note('a'))).toMatchObject({ changed: true });
  expect(pauses).toHaveLength(20);
  expect([pauses[0] <= 4, Math.max(...pauses) <= 50, new Set(pauses.slice(5)).size > 5]).toEqual([
    true,
    true,
    true,
  ]);
});
