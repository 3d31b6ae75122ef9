import { SUBJECTS } from '@belay/contracts';
import { jetstreamManager } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';
import { expect, it, onTestFinished, vi } from 'vitest';
import { BusUnavailableError, connectNatsPublicBus } from '../index.ts';
import { numbers, recordingLogger, serverForTest } from '../testing/helpers.ts';

const subjectOf = (name) => SUBJECTS.event('agent', String(name), 'cost');

async function started() {
  const { url } = await serverForTest();
  const options = { url, name: 'test', ackWaitMs: 600_000, logger: recordingLogger(), onDisplaced() {} };
  const bus = await connectNatsPublicBus(options);
  onTestFinished(() => bus.close());
  await bus.join('store');
  const connection = await connect({ servers: url });
  onTestFinished(() => connection.close());
  const { streams } = await jetstreamManager(connection);
  await streams.update('BELAY_EVENTS', { max_msg_size: 1024 });
  return {
    connection,
    streams,
    publish: (name, json = '{}') => bus.publish({ subject: subjectOf(name), json, id: `id-${name}` }),
    stored: async () => (await streams.info('BELAY_EVENTS')).state.messages,
  };
}

it("does not let another relay's event make up for one that is refused", async () => {
  const { connection, publish, stored } = await started();
  // The other relay's event reaches the stream at the very place of the refused one.
  const client = Object.getPrototypeOf(connection);
  const send = client.publish;
  const spy = vi.spyOn(client, 'publish').mockImplementation(function (subject, ...rest) {
    if (subject === subjectOf('large')) send.call(this, subjectOf('of-another-relay'), '{}');
    send.call(this, subject, ...rest);
  });
  onTestFinished(() => spy.mockRestore());
  const settled = await Promise.allSettled([
    publish('first'),
    publish('large', 'x'.repeat(2048)),
    publish('last'),
  ]);
  expect(settled.map(({ status }) => status)).toEqual(['fulfilled', 'rejected', 'fulfilled']);
  expect(await stored()).toBe(3);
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

it('stores a repeat once', async () => {
  const { publish, stored } = await started();
  await Promise.all([publish('repeat'), publish('new'), publish('repeat')]);
  expect(await stored()).toBe(2);
});

it.each(['', 'thanks', '{}'])("does not take a subscriber's reply of %j for the stream's", async (reply) => {
  const { connection, streams, publish } = await started();
  await streams.update('BELAY_EVENTS', { subjects: ['elsewhere'] });
  connection.subscribe(SUBJECTS.allEvents, { callback: (_error, message) => void message.respond(reply) });
  await connection.flush();
  await expect(publish('lost')).rejects.toThrow(BusUnavailableError);
});
