import { jetstreamManager, type StreamConfig } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';
import { expect, it, onTestFinished, vi } from 'vitest';
import { NO_MEMORY_STORAGE } from '../../../../test/support/nats-permissions.ts';
import { startNatsCluster } from '../../../../test/support/nats.ts';
import type { Bus } from '../index.ts';
import { busForTest, eventually, serverForTest } from '../testing/helpers.ts';

const plan = { kind: 'plan', pool: 'default' };

const WORK_STREAM_OF_0_1_0 = {
  name: 'BELAY_WORK',
  subjects: ['belay.work.>'],
  retention: 'workqueue',
  storage: 'memory',
  max_msgs_per_subject: 1,
  discard: 'new',
  discard_new_per_subject: true,
  max_msgs: 100_000,
  max_bytes: 128 * 1024 * 1024,
} as StreamConfig;

async function operator(url: string) {
  const connection = await connect({ servers: url });
  onTestFinished(() => connection.close());
  return jetstreamManager(connection, { checkAPI: false });
}

async function storageOf(url: string) {
  return (await (await operator(url)).streams.info('BELAY_WORK')).config.storage;
}

async function collect(bus: Bus) {
  const seen: unknown[] = [];
  const options = { kinds: ['plan'], pools: ['default'], concurrency: 1 };
  await bus.consume(options, async (_kind, { data }) => void seen.push(data));
  return seen;
}

it.for([
  ['memory', 'by default', ''],
  ['file', 'with memory storage off', NO_MEMORY_STORAGE],
  ['file', 'with too little memory storage', 'jetstream { max_memory_store: 1MB }'],
])('keeps work in %s %s, though processes race', async ([storage, , config]) => {
  const { url } = await serverForTest({ config });
  await Promise.all([busForTest(url), busForTest(url), busForTest(url)]);
  expect(await storageOf(url)).toBe(storage);
});

it('names the lack of room if the disk has none either', async () => {
  const { url } = await serverForTest({ config: 'jetstream { max_memory_store: 0, max_file_store: 1MB }' });
  await expect(busForTest(url)).rejects.toThrow('insufficient storage');
});

it('takes over the stream that 0.1.0 made, and moves to disk when memory storage is turned off', async () => {
  const server = await serverForTest();
  const manager = await operator(server.url);
  await manager.streams.add(WORK_STREAM_OF_0_1_0);
  await manager.jetstream().publish('belay.work.plan.default.old', '"old"');
  const bus = await busForTest(server.url);
  const seen = await collect(bus);
  await bus.enqueue(plan, 'new', 'new');
  await eventually(() => expect(seen).toEqual(['old', 'new']));
  expect(await storageOf(server.url)).toBe('memory');

  const reset = vi.fn();
  bus.onReset(reset);
  await server.restart({ config: NO_MEMORY_STORAGE });
  await eventually(() => expect(reset).toHaveBeenCalled());
  await bus.enqueue(plan, 'later', 'later');
  await eventually(() => expect(seen).toEqual(['old', 'new', 'later']));
  expect(await storageOf(server.url)).toBe('file');
});

it('starts on a cluster with memory storage off', async () => {
  const nodes = Object.values(await startNatsCluster(NO_MEMORY_STORAGE));
  for (const node of nodes) onTestFinished(() => node.stop());
  const bus = await busForTest(nodes.map(({ url }) => url).join(), { replicas: 3 });
  const seen = await collect(bus);
  await eventually(() => bus.enqueue(plan, 'a', 'a'));
  await eventually(() => expect(seen).toContain('a'));
  expect(await storageOf(nodes[0].url)).toBe('file');
});
