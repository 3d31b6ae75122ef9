import { randomBytes } from 'node:crypto';
import { LIMITS } from '@belay/contracts';
import { connect } from '@nats-io/transport-node';
import { expect, it, onTestFinished } from 'vitest';
import { busForTest, eventually, gate, numbers, PATIENT, serverForTest } from '../testing/helpers.ts';
import { subjects } from './subjects.ts';

it('carries 5 MB in a request and in its reply', async () => {
  const { url } = await serverForTest();
  const text = `${randomBytes(2_500_000).toString('hex')}😀`;
  for (const _ of numbers(2)) await (await busForTest(url)).serve('wrap', async (data) => [data]);
  const client = await busForTest(url);
  const replies = await Promise.all(numbers(3).map((n) => client.request('wrap', n + text, PATIENT)));
  expect(replies.map((reply, n) => (reply as string[])[0] === n + text)).toEqual([true, true, true]);
});

it('carries every size around a small max_payload', async () => {
  const bus = await busForTest((await serverForTest({ config: 'max_payload: 4096' })).url);
  await bus.serve('echo', async (data) => data);
  for (const bytes of [4095, 4096, 4097, 8192, 8193]) {
    const text = 'x'.repeat(bytes - 2);
    expect(await bus.request('echo', text, PATIENT)).toBe(text);
  }
});

it('refuses a request or reply beyond the limit', async () => {
  const bus = await busForTest((await serverForTest()).url);
  const huge = 'x'.repeat(LIMITS.messageBytes);
  await bus.serve('grow', async () => huge);
  await expect(bus.request('grow', huge, PATIENT)).rejects.toThrow(RangeError);
  await expect(bus.request('grow', 1, PATIENT)).rejects.toThrow('exceeds the limit');
});

it('lets a large reply be fetched before its server stops', async () => {
  const { url } = await serverForTest();
  const [client, server] = [await busForTest(url), await busForTest(url)];
  const serving = await server.serve('last', async () => {
    void serving.stop().then(() => server.close());
    return 'x'.repeat(5_000_000);
  });
  expect(await client.request('last', 1, PATIENT)).toHaveLength(5_000_000);
});

it('asks the preferred server', async () => {
  const { url } = await serverForTest();
  const buses = await Promise.all(numbers(3).map(() => busForTest(url)));
  for (const bus of buses) await bus.serve('who', async () => bus.id);
  const client = await busForTest(url);
  for (const { id } of [...buses, ...buses, ...buses]) {
    expect(await client.request('who', 1, { ...PATIENT, prefer: id })).toBe(id);
  }
});

it('goes round a paused server, and does not try it again for each request', async () => {
  const { url } = await serverForTest();
  const paused = await connect({ servers: url });
  onTestFinished(() => paused.close());
  const swallowed = [
    paused.subscribe(subjects.oneServer('who', 'paused')),
    paused.subscribe(subjects.anyServer('who'), { queue: 'belay' }),
  ];
  await paused.flush();
  const bus = await busForTest(url);
  await bus.serve('who', async () => 'awake');

  expect(await bus.request('who', 1, { ...PATIENT, prefer: 'paused' })).toBe('awake');
  const asked = numbers(20).map((n) =>
    bus.request('who', 1, n % 2 ? PATIENT : { ...PATIENT, prefer: 'paused' }),
  );
  expect(new Set(await Promise.all(asked))).toEqual(new Set(['awake']));
  await paused.flush();
  expect(swallowed.map((subscription) => subscription.getReceived())).toEqual([1, 0]);
});

it('waits for a preferred server that is only slow, without asking it twice', async () => {
  const { url } = await serverForTest();
  const observer = await connect({ servers: url });
  onTestFinished(() => observer.close());
  const pings = observer.subscribe(subjects.ping('slow'));
  await observer.flush();
  const bus = await busForTest(url);
  const { open, opened } = gate();
  let calls = 0;
  await bus.serve('slow', async () => ((calls += 1), opened.then(() => 'done')));

  const reply = bus.request('slow', 1, { ...PATIENT, prefer: bus.id });
  await eventually(() => expect(pings.getReceived()).toBe(1));
  await bus.enqueue({ kind: 'round', pool: 'trip' }, 'a', 0);
  open();
  expect(await reply).toBe('done');
  expect(calls).toBe(1);
});

// These have longer than the test itself, so that only noticing the loss can end them.
const FOR_EVER = { timeoutMs: 600_000 };

it('gives up on a preferred server that died with the request in hand', async () => {
  const { url } = await serverForTest();
  const dying = await connect({ servers: url });
  dying.subscribe(subjects.oneServer('last', 'dying'), { callback: () => void dying.close() });
  await dying.flush();
  const reply = (await busForTest(url)).request('last', 1, { ...FOR_EVER, prefer: 'dying' });
  await expect(reply).rejects.toThrow('Nobody serves "last".');
});

it('gives up on a request when the connection is lost', async () => {
  const nats = await serverForTest();
  const bus = await busForTest(nats.url);
  await bus.serve('last', () => nats.kill());
  await expect(bus.request('last', 1, FOR_EVER)).rejects.toThrow(/connection to NATS .* is lost/);
});
