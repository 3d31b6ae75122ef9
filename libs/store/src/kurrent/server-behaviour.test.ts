// What a real server was seen to do, or does by its source, played by the double.
import { networkInterfaces } from 'node:os';
import { describe, expect, it } from 'vitest';
import { appendWithResends, StoreUnavailableError } from '../index.ts';
import { eventually, open, setUp, startDouble } from '../testing/kurrent.ts';
import { readFeed, record } from '../testing/records.ts';

const hasIpv6 = Object.values(networkInterfaces()).some((all) =>
  all.some(({ address }) => address === '::1'),
);

describe.each([
  ['BatchAppend', true],
  ['Append', false],
])('through %s', (_, batchAppend) => {
  it('appends though its clock is a minute behind the server', async () => {
    const { double, store } = await setUp({ batchAppend });
    double.clockAheadMs = 60_000;
    expect(await store.append('run-a', -1, [record(0)])).toBe('appended');
  });

  it('never takes a soft-deleted stream for a new one', async () => {
    const { double, store } = await setUp({ batchAppend });
    await store.append('budget-a', -1, [record(0), record(1)]);
    double.log.truncate('budget-a');
    await expect(store.read('budget-a', 0, 9)).rejects.toThrow('has deleted the stream budget-a');
    await expect(store.read('budget-a', 2, 9)).rejects.toThrow('has deleted the stream budget-a');
    await expect(store.append('budget-a', -1, [record(2)])).rejects.toThrow(
      'has deleted the stream budget-a',
    );
    await expect(store.read('budget-a', 0, 9)).rejects.toThrow('has lost the start of the stream budget-a');
  });

  it.each([
    ['times out', false],
    ['conflicts', true],
  ])('writes once, and says so, when a resend overtakes its original and %s', async (__, isReused) => {
    const { double, store } = await setUp({ batchAppend, writeTimeoutMs: 1 });
    const batch = [record(0)];
    if (isReused) await store.append('run-b', -1, batch);
    double.holdsIndex = true;
    const answers = [];
    const impatient = {
      read: (...call) => store.read(...call),
      async append(...call) {
        const sent = double.counts.append + double.counts.batchAppend;
        const answer = store.append(...call).catch((error) => error);
        if (answers.push(answer) === 1) {
          await eventually(() => expect(double.counts.append + double.counts.batchAppend).toBe(sent + 1));
          throw new StoreUnavailableError('It timed out.');
        }
        await answer.finally(() => double.index());
        if ((await answer) instanceof Error) throw await answer;
        return answer;
      },
    };
    expect(await appendWithResends(impatient, 'run-a', -1, batch)).toBe('appended');
    expect(await answers[1]).toEqual(isReused ? 'conflict' : expect.any(StoreUnavailableError));
    expect(await store.read('run-a', 0, 9)).toEqual(['0']);
  });
});

it('never takes a stream whose events have all expired for a new one', async () => {
  const { double, store } = await setUp();
  await store.append('budget-a', -1, [record(0)]);
  double.log.truncate('budget-a', 1);
  await expect(store.read('budget-a', 0, 9)).rejects.toThrow('has lost the start of the stream budget-a');
});

it('takes a stream that has only been given permissions for a new one', async () => {
  const { double, store } = await setUp();
  double.write('$$run-a', '$metadata', { $acl: { $r: 'auditors' } });
  expect(await store.read('run-a', 0, 9)).toEqual([]);
});

it('keeps its position when the server fails a read', async () => {
  const { double, store } = await setUp();
  await store.append('run-a', -1, [record(0)]);
  const { position } = await readFeed(store);
  double.failsReads = true;
  await expect(store.readAll({ after: position, limit: 1 })).rejects.toThrow(StoreUnavailableError);
  double.failsReads = false;
  expect(await store.readAll({ after: position, limit: 1 })).toMatchObject({ position, atEnd: true });
});

it('keeps its connection to a server that is busy', async () => {
  const { double, store } = await setUp();
  const [connection] = double.sockets;
  double.faultOf = () => 'busy';
  for (let n = 0; n < 3; n += 1) await expect(store.append('run-a', -1, [record(0)])).rejects.toThrow('Busy');
  expect([...double.sockets].map((socket) => socket === connection)).toEqual([true]);
});

it('closes each connection that it replaces, and the last when it is closed', async () => {
  const { double, store } = await setUp();
  double.faultOf = () => 'not_ready';
  for (let n = 0; n < 3; n += 1)
    await expect(store.append('run-a', -1, [record(0)])).rejects.toThrow('Not Ready');
  await store.read('run-a', 0, 1);
  await eventually(() => expect(double.sockets.size).toBe(1));
  await store.close();
  await eventually(() => expect(double.sockets.size).toBe(0));
});

it.skipIf(!hasIpv6).each(['kurrentdb', 'kurrentdb+discover'])(
  'follows %s:// to a leader with an IPv6 address',
  async (scheme) => {
    const [follower, leader] = [await startDouble(), await startDouble({ host: '::1' })];
    Object.assign(follower, { leaderHost: '::1', leaderPort: leader.port });
    const store = await open(follower.url.replace('kurrentdb', scheme));
    expect(await store.append('run-a', -1, [record(0)])).toBe('appended');
    expect(leader.log.streams.get('run-a')).toHaveLength(1);
  },
);
