import { jetstreamManager } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';
import { expect, it, onTestFinished, vi } from 'vitest';
import { reservePort } from '../../../../test/support/ports.ts';
import { connectNatsPublicClient } from '../index.ts';
import { busForTest, eventually, recordingLogger, serverForTest } from '../testing/helpers.ts';

const FASTER = 10;

/** Clients of `url` are on the first server, since the other is down. */
async function twoServers() {
  const [first, other] = await Promise.all([serverForTest(), serverForTest()]);
  const [listen, nobody] = await Promise.all([reservePort(), reservePort()]);
  await other.kill();
  return {
    url: `${first.url},${other.url}`,
    otherUrl: other.url,
    /** The first becomes a node that takes clients but reaches no peer, and so has no JetStream. */
    async strand(loggers) {
      const cluster = `cluster { name: test, listen: "127.0.0.1:${listen}", routes: ["nats://127.0.0.1:${nobody}"] }`;
      await first.restart({ config: `server_name: lone\n${cluster}`, wipe: true });
      for (const { lines } of loggers) await eventually(() => expect(lines.join()).toContain('Reconnected'));
      await other.restart();
      const now = performance.now.bind(performance);
      const clock = vi.spyOn(performance, 'now').mockImplementation(() => now() * FASTER);
      onTestFinished(() => clock.mockRestore());
    },
  };
}

it('moves services off a node that has lost its peers, even to one that was down at their start', async () => {
  const { url, strand } = await twoServers();
  // Several, since each dials the servers in an order of its own.
  const loggers = Array.from({ length: 6 }, recordingLogger);
  const buses = await Promise.all(loggers.map((logger) => busForTest(url, { logger })));
  await strand(loggers);
  await eventually(() => expect(buses.flatMap((bus) => bus.problem() ?? [])).toEqual([]));
  await buses[0].enqueue({ kind: 'plan', pool: 'default' }, 'a', 'a');
  expect(await buses[1].queueLoads()).toMatchObject([{ waiting: 1 }]);
});

it('moves a producer off such a node', async () => {
  const { url, otherUrl, strand } = await twoServers();
  const logger = recordingLogger();
  const client = await connectNatsPublicClient({ url, name: 'test', logger });
  onTestFinished(() => client.close());
  await strand([logger]);
  const connection = await connect({ servers: otherUrl });
  onTestFinished(() => connection.close());
  const { streams } = await jetstreamManager(connection);
  await streams.add({ name: 'ORDERS', subjects: ['orders'] });
  await eventually(() => client.send('orders', '{}', {}));
  expect((await streams.info('ORDERS')).state.messages).toBeGreaterThan(0);
});
