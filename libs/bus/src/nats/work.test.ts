import { setTimeout as sleep } from 'node:timers/promises';
import { jetstreamManager } from '@nats-io/jetstream';
import { connect, nanos } from '@nats-io/transport-node';
import { expect, it, onTestFinished, vi } from 'vitest';
import { type Bus, BusUnavailableError, type Delivery } from '../index.ts';
import {
  busForTest,
  eventually,
  gate,
  leaveTimeForMistakes,
  numbers,
  PATIENT,
  recordingLogger,
  serverForTest,
} from '../testing/helpers.ts';

const plan = { kind: 'plan', pool: 'default' };
const planning = { kinds: ['plan'], pools: ['default'], concurrency: 2 };

async function operator(url: string) {
  const connection = await connect({ servers: url });
  onTestFinished(() => connection.close());
  const manager = await jetstreamManager(connection);
  const queued = async () => (await manager.streams.info('BELAY_WORK')).state.messages;
  return { manager, queued };
}

async function collect(bus: Bus, options: Parameters<Bus['consume']>[0], until?: Promise<void>) {
  const seen: Delivery[] = [];
  await bus.consume(options, async (_kind, delivery) => {
    seen.push(delivery);
    await until;
  });
  return seen;
}

function countResets(bus: Bus) {
  const resets = { count: 0 };
  bus.onReset(() => (resets.count += 1));
  return resets;
}

it('hands work on when its consumer goes silent', async () => {
  const { url } = await serverForTest();
  const [dying, heir] = [
    await busForTest(url, { ackWaitMs: 500 }),
    await busForTest(url, { ackWaitMs: 500 }),
  ];
  const taken = await collect(dying, { ...planning, concurrency: 1 }, gate().opened);
  await heir.enqueue(plan, 'a', 'x');
  await eventually(() => expect(taken).toHaveLength(1));
  await dying.close();
  const inherited = await collect(heir, planning);
  await eventually(() => expect(inherited[0]?.data).toBe('x'));
  expect(inherited[0].count).toBeGreaterThan(1);
});

it('does not start work again that comes back to the worker which is still at it', async () => {
  const { url } = await serverForTest();
  const bus = await busForTest(url);
  const { manager, queued } = await operator(url);
  const { open, opened } = gate();
  const seen = await collect(bus, planning, opened);
  // Far shorter than the worker's heartbeat, so that it seems to have stalled.
  await manager.consumers.update('BELAY_WORK', 'plan~default', { ack_wait: nanos(100) });
  await bus.enqueue(plan, 'a', 'x');
  const deliveries = async () =>
    (await manager.consumers.info('BELAY_WORK', 'plan~default')).delivered.consumer_seq;
  await eventually(async () => expect(await deliveries()).toBeGreaterThan(2));
  expect(seen).toEqual([{ data: 'x', count: 1 }]);
  open();
  await eventually(async () => expect(await queued()).toBe(0));
});

it('runs a handler that outlasts the ack wait once', async () => {
  const { url } = await serverForTest();
  const bus = await busForTest(url, { ackWaitMs: 2_000 });
  const { queued } = await operator(url);
  const { open, opened } = gate();
  const seen = await collect(bus, planning, opened);
  await bus.enqueue(plan, 'a', 'x');
  await sleep(3_000);
  open();
  await eventually(async () => expect(await queued()).toBe(0));
  expect(seen).toEqual([{ data: 'x', count: 1 }]);
});

it('ignores repeats among 20,000 messages, and runs more than 1,000 at once', async () => {
  const { url } = await serverForTest();
  const bus = await busForTest(url);
  const { queued } = await operator(url);
  const announce = (from: number) =>
    Promise.all(numbers(200).map((n) => bus.enqueue(plan, `id${from + n}`, from + n)));
  for (const batch of numbers(100)) await announce(batch * 200);
  for (const from of [0, 10_000, 19_800]) await announce(from);
  expect(await queued()).toBe(20_000);

  const { open, opened } = gate();
  const seen = await collect(bus, { ...planning, concurrency: 1_500 }, opened);
  await eventually(() => expect(seen.length).toBe(1_500));
  open();
  await eventually(async () => expect(await queued()).toBe(0));
  expect(seen.map(({ data }) => data)).toEqual(numbers(20_000));
  await announce(10_000);
  await eventually(() => expect(seen.length).toBe(20_200));
});

it('stops pulling from a share that is out of use, and takes its work when it is used again', async () => {
  const { url } = await serverForTest();
  const [first, second] = [await busForTest(url), await busForTest(url)];
  const { manager } = await operator(url);
  const queue = { ...plan, share: { agent: 'rare' } };
  const seen = await collect(await busForTest(url), planning);
  await first.enqueue(queue, 'a', 'before');
  await eventually(() => expect(seen).toHaveLength(1));

  const now = performance.now.bind(performance);
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => now() + 60_000);
  onTestFinished(() => clock.mockRestore());
  const pulls = async () => (await manager.consumers.info('BELAY_WORK', 'plan~default~rare')).num_waiting;
  await eventually(async () => {
    for (const _ of numbers(5)) expect(await sleep(20).then(pulls)).toBe(0);
  });
  await second.enqueue(queue, 'b', 'after');
  await eventually(() => expect(seen.map(({ data }) => data)).toEqual(['before', 'after']));
});

it('refuses new work while the stream is full', async () => {
  const { url } = await serverForTest();
  const bus = await busForTest(url);
  await (await operator(url)).manager.streams.update('BELAY_WORK', { max_msgs: 1 });
  await bus.enqueue(plan, 'a', 1);
  await expect(bus.enqueue(plan, 'b', 2)).rejects.toThrow(BusUnavailableError);
});

it('discards and logs a message that is not JSON', async () => {
  const { url } = await serverForTest();
  const logger = recordingLogger();
  const bus = await busForTest(url, { logger });
  const { manager, queued } = await operator(url);
  await manager.jetstream().publish('belay.work.plan.default.bad', '{oops');
  await bus.enqueue(plan, 'good', 'x');
  const seen = await collect(bus, planning);
  await eventually(async () => expect(await queued()).toBe(0));
  expect(seen).toEqual([{ data: 'x', count: 1 }]);
  expect(logger.lines).toContain('Discarded a work message that is not JSON.');
});

it('takes the ack wait of the latest worker, not of a sender', async () => {
  const { url } = await serverForTest();
  const { manager } = await operator(url);
  await collect(await busForTest(url, { ackWaitMs: 10_000 }), planning);
  await collect(await busForTest(url, { ackWaitMs: 20_000 }), planning);
  await (await busForTest(url, { ackWaitMs: 30_000 })).enqueue(plan, 'a', 1);
  expect((await manager.consumers.info('BELAY_WORK', 'plan~default')).config.ack_wait).toBe(nanos(20_000));
});

it('goes on after a restart with wiped storage, and tells the truth meanwhile', async () => {
  const server = await serverForTest();
  const [ledger, worker] = [await busForTest(server.url), await busForTest(server.url)];
  const resets = countResets(ledger);
  await ledger.serve('echo', async (data) => data);
  const named = await collect(worker, planning);
  const all = await collect(worker, { kinds: ['check'], pools: 'all', concurrency: 1 });

  await server.kill();
  await eventually(() => expect(ledger.problem()).toMatch(/^The connection to NATS at .* is lost\.$/));
  await expect(ledger.enqueue(plan, 'a', 1)).rejects.toThrow(BusUnavailableError);
  await expect(ledger.request('echo', 1, PATIENT)).rejects.toThrow(BusUnavailableError);
  expect(resets.count).toBe(0);

  await server.restart({ wipe: true });
  await eventually(() => expect(resets.count).toBeGreaterThan(0));
  await ledger.enqueue(plan, 'a', 'named');
  await ledger.enqueue({ kind: 'check', pool: 'new' }, 'a', 'all');
  await eventually(() => expect([...named, ...all].map(({ data }) => data)).toEqual(['named', 'all']));
  await eventually(() => expect([ledger.problem(), worker.problem()]).toEqual([undefined, undefined]));
  expect(await worker.request('echo', 1, PATIENT)).toBe(1);
});

it.each(['stream', 'consumer'])('goes on after the %s is deleted', async (part) => {
  const { url } = await serverForTest();
  const [ledger, worker] = [await busForTest(url), await busForTest(url)];
  const resets = countResets(ledger);
  const seen = await collect(worker, planning);
  const { manager } = await operator(url);
  if (part === 'stream') await manager.streams.delete('BELAY_WORK');
  else await manager.consumers.delete('BELAY_WORK', 'plan~default');
  await eventually(() => expect(resets.count).toBeGreaterThan(0));
  await ledger.enqueue(plan, 'a', 'x');
  await eventually(() => expect(seen).toEqual([{ data: 'x', count: 1 }]));
});

it('does not let work from before a wipe acknowledge work from after it', async () => {
  const server = await serverForTest();
  const bus = await busForTest(server.url);
  const resets = countResets(bus);
  const { open, opened } = gate();
  const seen = await collect(bus, { ...planning, concurrency: 1 }, opened);
  await bus.enqueue(plan, 'a', 'before');
  await eventually(() => expect(seen).toHaveLength(1));
  await server.restart({ wipe: true });
  await eventually(() => expect(resets.count).toBeGreaterThan(0));
  await bus.enqueue(plan, 'b', 'after');
  await leaveTimeForMistakes();
  open();
  await eventually(() => expect(seen.map(({ data }) => data)).toEqual(['before', 'after']));
});

it('queues work once without being asked to confirm it', async () => {
  const { url } = await serverForTest();
  const [bus, { queued }] = [await busForTest(url), await operator(url)];
  for (const data of ['first', 'repeat']) await bus.enqueue(plan, 'one', data, { confirm: false });
  await bus.enqueue(plan, 'two', 'second');
  expect(await queued()).toBe(2);
  const seen = await collect(bus, planning);
  await eventually(() => expect(seen.map(({ data }) => data)).toEqual(['first', 'second']));
});

it.each([
  ['é'.repeat(4000), 'é'.repeat(4000)],
  ['é'.repeat(4100), 'plain'],
])('sends the fuller form of work only while it is small (%#)', async (fuller, data) => {
  const bus = await busForTest((await serverForTest()).url);
  const seen = await collect(bus, planning);
  await bus.enqueue(plan, 'one', 'plain', { fuller });
  await eventually(() => expect(seen).toEqual([{ data, count: 1 }]));
});

it('deals no slot as it starts until it knows every backlog, though some take longer to open', async () => {
  const { url } = await serverForTest();
  const bus = await busForTest(url);
  // A queue that was made with another ack wait takes one more trip to open.
  const other = await busForTest(url, { ackWaitMs: 30_000 });
  const slow = numbers(19).map((n) => `slow${n}`);
  for (const n of numbers(20)) await bus.enqueue({ ...plan, share: { agent: 'quick' } }, `q${n}`, 'quick');
  for (const agent of slow) await other.enqueue({ ...plan, share: { agent } }, agent, agent);
  const seen = await collect(bus, { ...planning, concurrency: 20 }, gate().opened);
  await eventually(() => expect(seen).toHaveLength(20));
  expect(seen.map(({ data }) => String(data)).toSorted()).toEqual(['quick', ...slow].toSorted());
});
