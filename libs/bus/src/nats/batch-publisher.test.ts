import { jetstreamManager } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';
import { expect, it, onTestFinished, vi } from 'vitest';
import { numbers, recordingLogger, serverForTest } from '../testing/helpers.ts';
import { BatchPublisher } from './batch-publisher.ts';
import { Link } from './link.ts';

async function started() {
  const connection = await connect({ servers: (await serverForTest()).url });
  onTestFinished(() => connection.close());
  const { streams } = await jetstreamManager(connection);
  for (const name of ['events', 'outcomes'])
    await streams.add({ name, subjects: [`belay.${name}.*`], max_msg_size: 1024 });
  const publisher = new BatchPublisher(new Link(connection, 'NATS', recordingLogger()));
  return {
    connection,
    publish: (n, json = '{}', stream = 'events') =>
      publisher.publish({ subject: `belay.${stream}.${n}`, json, id: `id-${n}` }),
    stored: async (name = 'events') => (await streams.info(name)).state.messages,
  };
}

it('stores events that are published together with two acknowledgements', async () => {
  const { connection, publish, stored } = await started();
  const before = connection.stats().inMsgs;
  await Promise.all(numbers(50).map((n) => publish(n)));
  expect(connection.stats().inMsgs - before).toBe(2);
  expect(await stored()).toBe(50);
});

it("does not let another ledger's answer to an intent make up for an outcome that is refused", async () => {
  const { connection, publish } = await started();
  const send = connection.publish.bind(connection);
  vi.spyOn(connection, 'publish').mockImplementation((subject, ...rest) => {
    if (subject.endsWith('.large')) send('belay.outcomes.rejected', '{}');
    send(subject, ...rest);
  });
  const settled = await Promise.allSettled([
    publish('first', '{}', 'outcomes'),
    publish('large', 'x'.repeat(2048), 'outcomes'),
    publish('last', '{}', 'outcomes'),
  ]);
  expect(settled.map(({ status }) => status)).toEqual(['fulfilled', 'rejected', 'fulfilled']);
});

it.each([
  [0, 2048],
  [2, 2048],
  [4, 2048],
  [2, 2 ** 21],
])('fails only message %i of five, which is refused for its %i bytes', async (refused, bytes) => {
  const { publish, stored } = await started();
  const settled = await Promise.allSettled(
    numbers(5).map((n) => publish(n, 'x'.repeat(n === refused ? bytes : 1))),
  );
  expect(settled.map(({ status }) => status === 'rejected')).toEqual(numbers(5).map((n) => n === refused));
  expect(await stored()).toBe(4);
});

it('does not let the number of a repeat make up for a refusal', async () => {
  const { publish, stored } = await started();
  await publish('repeat');
  await publish('between');
  const settled = await Promise.allSettled([
    publish('repeat'),
    publish('large', 'x'.repeat(2048)),
    publish('new'),
  ]);
  expect(settled.map(({ status }) => status)).toEqual(['fulfilled', 'rejected', 'fulfilled']);
  expect(await stored()).toBe(3);
});
