import { jetstreamManager } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';
import { expect, it, onTestFinished } from 'vitest';
import { connectNatsPublicBus } from '../index.ts';
import { eventually, leaveTimeForMistakes, recordingLogger, serverForTest } from '../testing/helpers.ts';
import { intersection, widened } from './patterns.ts';

async function world() {
  const server = await serverForTest();
  const connection = await connect({ servers: server.url, reconnectTimeWait: 20, maxReconnectAttempts: -1 });
  onTestFinished(() => connection.close());
  const manager = await jetstreamManager(connection);
  const [wanted, taken, ids, logger] = [new Map(), {}, [], recordingLogger()];
  const listening = (name) =>
    eventually(() => expect(logger.lines).toContainEqual(expect.stringMatching(`^${name} listens`)));
  return {
    server,
    connection,
    manager,
    wanted,
    ids,
    lines: logger.lines,
    listening,
    want(name, subject) {
      const since = Date.now() + 1;
      taken[name] = [];
      const take = async ({ id, payload }) => {
        ids.push(id);
        taken[name].push(Buffer.from(payload).toString());
      };
      wanted.set(name, { name, subject, title: name, startIn: async () => since, take });
    },
    /** Gives the function that stops it. */
    async follow(read = async () => [...wanted.values()]) {
      const options = { url: server.url, name: 'test', ackWaitMs: 600_000, logger, onDisplaced() {} };
      const bus = await connectNatsPublicBus(options);
      onTestFinished(() => bus.close());
      await bus.join('store');
      const following = bus.follow(read);
      await Promise.all([...wanted.keys()].map(listening));
      return () => following.stop();
    },
    /** Each message is its own subject. */
    send(...subjects) {
      for (const subject of subjects) connection.publish(subject, subject);
      return connection.flush();
    },
    async expectTaken(expected) {
      const check = () => {
        for (const name of Object.keys(expected)) expect(taken[name].toSorted()).toEqual(expected[name]);
      };
      await eventually(check);
      await leaveTimeForMistakes();
      check();
    },
    ownStreams: async () => (await manager.streams.names().next()).filter((name) => name.includes('TRIGGER')),
  };
}

it.each([
  ['a.*', 'a.b', 'a.b', 'a.*'],
  ['a.*.c', 'a.b.*', 'a.b.c', 'a.*.*'],
  ['a.>', 'a.*.c', 'a.*.c', 'a.>'],
  ['a.*.c.d', 'a.b.>', 'a.b.c.d', 'a.*.>'],
  ['a.>', 'a', undefined, undefined],
  ['a.*', 'a.b.c', undefined, undefined],
  ['a.b', 'a.c', undefined, undefined],
])('%s and %s share %s, within %s', (one, other, shared, both) => {
  expect([intersection(one, other), intersection(other, one)]).toEqual([shared, shared]);
  if (both) expect([widened(one, other), widened(other, one)]).toEqual([both, both]);
});

it('keeps messages for overlapping followers while nobody follows, and gives each to each follower once', async () => {
  const { want, follow, send, expectTaken, listening } = await world();
  want('one', 'a.b.c');
  want('same', 'a.b.c');
  want('other', 'a.x.c');
  await (
    await follow()
  )();
  await send('a.b.c', 'a.x.c');
  want('wide', 'a.*.c');
  want('across', 'a.b.*');
  await Promise.all([follow(), follow(), listening('wide')]);
  await send('a.x.c', 'a.y.c', 'a.b.z', 'a.y.z');
  await expectTaken({
    one: ['a.b.c'],
    same: ['a.b.c'],
    other: ['a.x.c', 'a.x.c'],
    wide: ['a.x.c', 'a.y.c'],
    across: ['a.b.z'],
  });
});

it("reads the user's streams from the follower's start, and hears what they leave out", async () => {
  const { manager, want, follow, send, expectTaken, lines, ids } = await world();
  await manager.streams.add({ name: 'ONE', subjects: ['a.one', 'a.also', 'b'] });
  await manager.streams.add({ name: 'TWO', subjects: ['*.two'], no_ack: true });
  await manager.jetstream().publish('a.one', 'too early');
  want('all', 'a.*');
  await leaveTimeForMistakes();
  await send('a.one', 'a.two', 'b', 'b.two');
  await follow();
  await send('a.also', 'a.unheld');
  await expectTaken({ all: ['a.also', 'a.one', 'a.two', 'a.unheld'] });
  expect(new Set(ids).size).toBe(4);
  expect(lines).toContainEqual(expect.stringContaining('may miss messages'));
});

it("takes nothing out of the user's work queue", async () => {
  const { manager, want, follow, send, expectTaken } = await world();
  await manager.streams.add({ name: 'JOBS', subjects: ['jobs'], retention: 'workqueue' });
  want('jobs', 'jobs');
  await follow();
  await send('jobs');
  await expectTaken({ jobs: ['jobs'] });
  expect((await manager.streams.info('JOBS')).state).toMatchObject({ messages: 1, consumer_count: 0 });
});

it('leaves requests on the subject to the service that answers them', async () => {
  const { connection, want, follow, expectTaken } = await world();
  want('quotes', 'quote');
  await follow();
  const callback = (_error, message) => void leaveTimeForMistakes().then(() => message.respond('42'));
  connection.subscribe('quote', { callback });
  expect((await connection.request('quote', 'quote', { timeout: 30_000 })).string()).toBe('42');
  await expectTaken({ quotes: ['quote'] });
});

it("makes way for a stream of the user's, and clears up after a follower that is removed", async () => {
  const { manager, want, wanted, follow, send, expectTaken, ownStreams, lines } = await world();
  want('late', 'late');
  await follow();
  await manager.streams.delete((await ownStreams())[0]);
  await eventually(() => expect(lines).toContainEqual(expect.stringContaining('may miss messages')));
  await send('late');
  await expectTaken({ late: ['late'] });

  await manager.streams.add({ name: 'LATE', subjects: ['late'] });
  const consumers = async () => (await manager.streams.info('LATE')).state.consumer_count;
  await eventually(async () => expect(await consumers()).toBe(1));
  await send('late');
  await expectTaken({ late: ['late', 'late'] });

  wanted.clear();
  await eventually(async () => expect([await consumers(), await ownStreams()]).toEqual([0, []]));
});

it('goes by the latest followers, even if those that are known lag and then never change', async () => {
  const { want, wanted, follow, send, expectTaken, ownStreams } = await world();
  want('brief', 'a');
  await follow(async (which) => (which === 'latest' ? [...wanted.values()] : []));
  await send('a');
  await expectTaken({ brief: ['a'] });
  wanted.clear();
  await eventually(async () => expect(await ownStreams()).toEqual([]));
});

it('makes its stream again after a wipe, and gives the new messages new ids', async () => {
  const { server, connection, want, follow, send, expectTaken, ownStreams, ids } = await world();
  want('follower', 'a');
  await follow();
  await send('a');
  await expectTaken({ follower: ['a'] });
  const [stream] = await ownStreams();
  // A request that is made while the connection is down gets no answer.
  const manager = await jetstreamManager(connection, { timeout: 250 });
  await server.restart({ wipe: true });
  await eventually(async () => expect((await manager.streams.info(stream)).state.consumer_count).toBe(1));
  await send('a');
  await expectTaken({ follower: ['a', 'a'] });
  expect(new Set(ids).size).toBe(2);
});
