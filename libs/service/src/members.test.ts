import { createLocalBus } from '@belay/bus';
import { PARTITIONS, runIdOf, TOPICS } from '@belay/contracts';
import { runStream } from '@belay/core';
import { expect, test, vi } from 'vitest';
import { LedgerClient } from './ledger-client.ts';
import { Members } from './members.ts';

const logger = { debug() {}, info() {}, warn() {}, error() {} };

function membersOf(...ledgers: string[]) {
  const time = { ms: 0 };
  const bus = createLocalBus({ logger });
  const clock = { now: () => 0, elapsed: () => time.ms };
  const members = new Members({ bus, clock });
  const hear = (ledger, validMs = 3000) => members.note({ ledger, validMs, activeRuns: 5 });
  for (const ledger of ledgers) hear(ledger);
  const platform = { bus, clock, members, closing: new AbortController().signal };
  return { members, hear, time, bus, client: new LedgerClient(platform) };
}

test('every process gives each partition the same owner, and each ledger a fair part', () => {
  const owners = membersOf('a', 'b', 'c', 'd').members.owners();

  expect(membersOf('d', 'b', 'a', 'c').members.owners()).toEqual(owners);
  for (const ledger of 'abcd')
    expect(owners.filter((it) => it === ledger).length).toBeGreaterThan(PARTITIONS / 6);
});

test('a ledger that leaves or falls silent gives up its partitions, and no others move', () => {
  const { members, hear, time } = membersOf('a', 'b', 'c');
  const before = members.owners();

  hear('c', 0);
  const after = members.owners();
  expect(new Set(after)).toEqual(new Set(['a', 'b']));
  expect(after.filter((it, at) => before[at] !== 'c' && before[at] !== it)).toEqual([]);
  expect(members.activeRunsOfOthers('a')).toBe(5);

  time.ms = 2000;
  hear('a');
  time.ms = 3000;
  expect(new Set(members.owners())).toEqual(new Set(['a']));
  expect(members.activeRunsOfOthers('a')).toBe(0);
});

test('a heartbeat on the bus makes a member, unless it cannot be read', async () => {
  const { members, bus } = membersOf();

  bus.broadcast(TOPICS.heartbeat, { ledger: 'forever', validMs: 1e12, activeRuns: 0 });
  bus.broadcast(TOPICS.heartbeat, { ledger: 'a', validMs: 3000, activeRuns: 0 });

  await vi.waitFor(() => expect(new Set(members.owners())).toEqual(new Set(['a'])));
});

test("a request about a run goes to the run's owner first, unless its sender prefers another", async () => {
  const { members, bus, client } = membersOf('a', 'b', 'c');
  const request = vi.spyOn(bus, 'request');
  const firstAsked = async (name, data, options = {}) => {
    await client.ask(name, data, { patienceMs: 0, ...options }).catch(() => {});
    return request.mock.lastCall[2].prefer;
  };

  for (const id of '123456') {
    const runId = runIdOf('shop', id);
    const owner = members.ownerOf(runStream(runId));
    expect(await firstAsked('submit', { intent: { definition: 'shop', id } })).toBe(owner);
    expect(await firstAsked('cancel', { runId })).toBe(owner);
    expect(await firstAsked('record_answer', { runId }, { prefer: 'z' })).toBe('z');
    expect(await firstAsked('replay_run', { runId })).toBeUndefined();
  }
});

test.each([
  ['list_runs', 'projector'],
  ['seal_run', 'relay'],
  ['list_keys', 'runs'],
])('%s, when nobody answers it, names the role %s', async (name, role) => {
  await expect(membersOf().client.ask(name, {}, { patienceMs: 0 })).rejects.toThrow(
    `No ledger answered: none with the role ${role} is running`,
  );
});
