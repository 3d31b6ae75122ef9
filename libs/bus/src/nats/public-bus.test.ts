import { SUBJECTS } from '@belay/contracts';
import { jetstreamManager } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';
import { expect, it, onTestFinished } from 'vitest';
import { BusUnavailableError, connectNatsPublicBus } from '../index.ts';
import {
  eventually,
  gate,
  leaveTimeForMistakes,
  numbers,
  recordingLogger,
  serverForTest,
} from '../testing/helpers.ts';

const INLET = { name: 'intents', subject: SUBJECTS.allIntents, concurrency: 4 };
const textOf = ({ payload }) => Buffer.from(payload).toString();

async function open(url: string, options = {}) {
  const logger = recordingLogger();
  const bus = await connectNatsPublicBus({
    url,
    name: 'test',
    ackWaitMs: 600_000,
    logger,
    onDisplaced() {},
    ...options,
  });
  onTestFinished(() => bus.close());
  return bus;
}

async function joined(url: string, options = {}) {
  const bus = await open(url, options);
  await bus.join('store');
  const send = (text) => bus.publish({ subject: SUBJECTS.intent('a'), json: String(text), id: String(text) });
  return { bus, send };
}

async function streamInfo(url: string, name: string) {
  const connection = await connect({ servers: url });
  return (await jetstreamManager(connection)).streams.info(name).finally(() => connection.close());
}

it('takes no more than its concurrency, and leaves each message on the bus until it is handled', async () => {
  const { url } = await serverForTest();
  const { bus, send } = await joined(url);
  for (const n of numbers(10)) await send(n);
  const [held, seen] = [gate(), []];
  bus.consume(INLET, (message) => (seen.push(textOf(message)), held.opened));

  await eventually(() => expect(seen).toHaveLength(4));
  await leaveTimeForMistakes();
  expect(seen).toHaveLength(4);
  expect((await streamInfo(url, 'BELAY_INTENTS')).state.messages).toBe(10);
  held.open();
  await eventually(async () => expect((await streamInfo(url, 'BELAY_INTENTS')).state.messages).toBe(0));
  expect(seen).toEqual(numbers(10).map(String));
});

it('delivers a message again, under the same id, if its handler throws', async () => {
  const { bus, send } = await joined((await serverForTest()).url);
  const ids = [];
  bus.consume(INLET, async ({ id }) => {
    if (ids.push(id) === 1) throw new Error('not now');
  });
  await send('once');
  await eventually(() => expect(ids).toEqual([expect.any(String), ids[0]]));
});

it('gives what a dead process had in hand before anything later, under the same ids', async () => {
  const { url } = await serverForTest();
  const [dead, next] = [await joined(url), await joined(url)];
  const [before, after] = [[], []];
  const { opened } = gate();
  for (const n of numbers(6)) await next.send(n);
  dead.bus.consume(INLET, ({ id }) => (before.push(id), opened));
  await eventually(() => expect(before).toHaveLength(4));
  await dead.bus.close();

  next.bus.consume(INLET, async (message) => void after.push(message));
  await eventually(() => expect(after.map(textOf)).toEqual(numbers(6).map(String)));
  expect(after.slice(0, 4).map(({ id }) => id)).toEqual(before);
});

it('lets one of several stores that join at once have the bus', async () => {
  const { url } = await serverForTest();
  const buses = await Promise.all(numbers(4).map(() => open(url)));
  const results = await Promise.allSettled(buses.map((bus, n) => bus.join(`store-${n}`)));
  expect(results.filter(({ status }) => status === 'fulfilled')).toHaveLength(1);
  const refused = buses[results.findIndex(({ status }) => status === 'rejected')];
  await expect(refused.publish({ subject: SUBJECTS.rejection('a'), json: '{}', id: '1' })).rejects.toThrow(
    'serves the store',
  );
});

it('keeps the epoch through a restart, and changes it at a wipe', async () => {
  const server = await serverForTest();
  const { bus } = await joined(server.url);
  const epochAfter = async (wipe) => {
    await server.kill();
    await eventually(() => expect(bus.problem()).toContain('lost'));
    await server.restart({ wipe });
    return eventually(() => bus.outcomesEpoch());
  };
  const first = await bus.outcomesEpoch();
  expect(await epochAfter(false)).toBe(first);
  expect(await epochAfter(true)).not.toBe(first);
});

it('applies a retention that is set, and leaves alone one that is not', async () => {
  const { url } = await serverForTest();
  await open(url);
  await open(url, { retention: { outcomesMs: 5000 } });
  await open(url);
  expect((await streamInfo(url, 'BELAY_OUTCOMES')).config.max_age).toBe(5e9);
});

it("tells a message that is refused from an outage, and learns a stream's limit on size", async () => {
  const { url } = await serverForTest();
  const { bus } = await joined(url);
  const connection = await connect({ servers: url });
  onTestFinished(() => connection.close());
  await (await jetstreamManager(connection)).streams.update('BELAY_EVENTS', { max_msg_size: 4096 });
  const publish = (bytes) =>
    bus.publish({ subject: SUBJECTS.event('a', 'r', 't'), json: 'x'.repeat(bytes), id: `${bytes}` });

  const refusal = await publish(5000).catch((error) => error);
  expect([refusal.message, refusal instanceof BusUnavailableError]).toEqual([
    expect.stringContaining('size'),
    false,
  ]);
  await eventually(() => expect(bus.maxBytes).toBeLessThan(4096));
  await publish(bus.maxBytes);
});
