import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { BusUnavailableError } from '@belay/bus';
import { EMPTY_HEAD, chain } from '@belay/core';
import { appendChained, Contents } from '@belay/journal';
import { openSqliteStore } from '@belay/store';
import { expect, it, onTestFinished, vi } from 'vitest';
import { Positions } from './positions.ts';
import { Relay } from './relay.ts';

const HOUR_MS = 3_600_000;
const eventually = (check) => vi.waitFor(check, { timeout: 30_000, interval: 5 });

/** A real store, under a clock that moves only when told to. Every pause is short. */
async function world() {
  const folder = mkdtempSync(join(tmpdir(), 'belay-relay-'));
  const store = await openSqliteStore(join(folder, 'events.db'));
  const relays = [];
  onTestFinished(async () => {
    await Promise.all(relays.map((relay) => relay.stop()));
    await store.close();
    rmSync(folder, { recursive: true });
  });
  let now = Date.parse('2030-01-01');
  const time = { now: () => now, elapsed: () => now };
  const log = { store, contents: new Contents(store), clock: time };

  return {
    positions: new Positions(log, 'test'),
    pass: (ms) => (now += ms),
    async add(runId, type = 'run_resumed') {
      const chained = chain(
        { type },
        { runId, definitionVersion: 1 },
        EMPTY_HEAD,
        new Date(now).toISOString(),
      );
      await appendChained(store, `run-${runId}`, -1, [chained]);
      return chained.event;
    },
    start(id, channel = {}) {
      const [got, warnings] = [[], []];
      let pauses = 0;
      const after = (_ms, callback) => {
        pauses += 1;
        const timer = setTimeout(() => callback(), 2);
        return () => clearTimeout(timer);
      };
      const logger = { warn: (_fields, text) => warnings.push(text) };
      const send = async ({ runId }) => void got.push(runId);
      const platform = { bus: { id }, clock: { ...time, after }, logger };
      const relay = new Relay(log, platform, {
        name: 'test',
        types: () => ['run_resumed'],
        atOnce: 1,
        send,
        ...channel,
      });
      relays.push(relay);
      /** Resolves once the relay has made whole passes that began after the call. */
      const looked = (from = pauses) => eventually(() => expect(pauses).toBeGreaterThan(from + 3));
      return { got, warnings, looked, stop: () => relay.stop() };
    },
  };
}

const refuse = () => Promise.reject(new BusUnavailableError('down'));

it('writes nothing while there is nothing to send', async () => {
  const { add, start, positions } = await world();
  await add('other', 'run_unparked');
  const relay = start('a', { memory: { epoch: async () => 'one', resendMs: HOUR_MS } });
  await relay.looked();
  await relay.stop();
  expect(await positions.last()).toBeUndefined();
});

it('keeps others off while it holds the lease, and hands over at once when it stops', async () => {
  const { add, start } = await world();
  const first = start('a');
  await add('r1');
  await first.looked();
  const second = start('b');
  await add('r2');
  await Promise.all([first.looked(), second.looked()]);
  await first.stop();
  await add('r3');
  await eventually(() => expect([first.got, second.got]).toEqual([['r1', 'r2'], ['r3']]));
});

it('takes over from a holder that hangs, once the lease is over, and loses nothing', async () => {
  const { add, start, pass, positions } = await world();
  let wake;
  const hung = new Promise((resolve) => (wake = resolve));
  onTestFinished(() => wake());
  await add('r1');
  const first = start('a', { send: () => hung });
  await eventually(async () => expect((await positions.last())?.holder).toBe('a'));
  const second = start('b');
  await second.looked();
  expect(second.got).toEqual([]);

  pass(5001);
  await eventually(() => expect(second.got).toEqual(['r1']));
  wake();
  await first.looked();
  expect((await positions.last()).holder).toBe('b');
});

it('reports an outage once, and gives up its lease even if its last pass fails', async () => {
  const { add, start } = await world();
  await add('r1');
  const first = start('a', { send: refuse });
  await first.looked();
  await first.stop();
  expect(first.warnings).toEqual(['This will be sent again: down']);
  const second = start('b');
  await eventually(() => expect(second.got).toEqual(['r1']));
});

it('sends the last hour again on a new epoch, and records that it has', async () => {
  const { add, start, pass, positions } = await world();
  let epoch = 'one';
  const relay = start('a', { memory: { epoch: async () => epoch, resendMs: HOUR_MS } });
  for (const [runId, laterMs] of [
    ['old', 2 * HOUR_MS],
    ['recent', 0],
  ]) {
    await add(runId);
    await relay.looked();
    pass(1000);
    await relay.looked();
    pass(laterMs);
  }
  epoch = 'two';
  await eventually(() => expect(relay.got).toEqual(['old', 'recent', 'recent']));
  pass(1000);
  await eventually(async () => expect((await positions.last()).epoch).toBe('two'));
});

it.each([
  ['an event of its own types', 'run_resumed'],
  ['an event of a type that it no longer takes', 'run_unparked'],
])('finds its place in a copied store by the hash of %s', async (_case, type) => {
  const { add, start, positions } = await world();
  await Promise.all(Array.from({ length: 600 }, (_, n) => add(`sent-${n}`)));
  const { hash } = await add('last-sent', type);
  await add('unsent');
  const lease = { holder: 'gone', leaseUntil: new Date(0).toISOString(), epoch: null };
  await positions.append(undefined, {
    type: 'outbox_moved',
    ...lease,
    position: 'C:9/P:9',
    lastHash: hash,
  });
  const relay = start('a');
  await relay.looked();
  expect(relay.got).toEqual(['unsent']);
});

it('goes on in a copy from its latest place whose event has not been erased', async () => {
  const { add, start, positions } = await world();
  const hashes = [(await add('first')).hash, (await add('second')).hash, 'e'.repeat(64)];
  await add('unsent');
  const place = { holder: 'gone', leaseUntil: new Date(0).toISOString(), position: 'elsewhere', epoch: null };
  let saved;
  for (const lastHash of hashes)
    saved = await positions.append(saved, { type: 'outbox_moved', ...place, lastHash });
  const relay = start('a');
  await eventually(() => expect(relay.got).toContain('unsent'));
  expect(relay.got).toEqual(['unsent']);
});
