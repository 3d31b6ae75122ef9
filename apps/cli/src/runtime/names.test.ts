// The naming key, on the real ledger and workers. An intent is the JSON of the calls that the model makes.
import { runIdOf, sha256 } from '@belay/contracts';
import {
  budgetStream,
  memoryStream,
  outcomeStream,
  signalIdStream,
  signalStream,
  threadStream,
} from '@belay/core';
import { ANN, CHARGE, pin } from '@belay/core/testing';
import { namingKeyIdOf } from '@belay/ledger';
import { temporaryStore } from '@belay/store/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { readFeed } from '../../../../libs/store/src/testing/records.ts';
import { inProcess } from '../../../../test/support/in-process.ts';

const MEMBER = 'member-4711';
const BUDGET = { name: 'refunds', limit: '2', per: 'total', timezone: 'UTC' };
const { definition } = pin({
  budgets: [BUDGET],
  memory: { key: 'input.member', maxItems: 9 },
  thread: { key: 'input.member' },
  tools: {
    pay: { grant: { spend: [{ budget: 'refunds', amount: '1', key: 'input.member' }] } },
    remember: { effect: 'idempotent', connection: { kind: 'memory', action: 'remember' } },
  },
});
const keyOf = (key, lostId?) => ({ file: 'naming.key', read: () => key, lostId });

async function complete(_config, { messages }) {
  const last = messages.at(-1);
  const calls = last.role === 'user' ? JSON.parse(/\[\{.*\}\]/s.exec(last.text)[0]) : [];
  return {
    ok: true,
    model: 'test-model',
    reply: { text: 'Done.', calls, finish: 'complete' },
    charge: CHARGE,
  };
}

async function shopOn({ store, folder }, namingKey?) {
  const perform = vi.fn(async () => ({ status: 'ok', result: 'paid' }));
  const { ledger, kit, close } = await inProcess({ store, folder, complete, perform, namingKey });
  onTestFinished(close);
  ledger.start();
  const ask = (name, request) => kit.ledger.ask(name, request);
  await ask('publish', { bundle: { definitions: [definition], budgets: [BUDGET], alerts: [] }, actor: ANN });
  async function refund(id, member = MEMBER, thread = member) {
    const calls = [
      { tool: 'pay', args: { id } },
      { tool: 'remember', args: { note: id } },
    ];
    const intent = { definition: 'shop', id, intent: JSON.stringify(calls), thread, input: { member } };
    const { runId } = await ask('submit', { intent, actor: ANN });
    const hasEnded = async () => (await ask('read_summary', { runId })).endedAt;
    await vi.waitUntil(hasEnded, { timeout: 20_000, interval: 5 });
    return runId;
  }
  const budgets = async (key?) => (await ask('list_budgets', { key, order: 'key', limit: 9 })).budgets;
  const notes = async () => (await ask('list_notes', { definition: 'shop' })).notes;
  return { ask, refund, budgets, notes, perform, close };
}

test('only the runs of a member hold the member’s id, or a plain hash that is made of it', async () => {
  const place = await temporaryStore();
  const read = vi.spyOn(place.store, 'read');
  const { ask, refund, budgets, notes, perform } = await shopOn(place, keyOf('one'));
  const runId = await refund(MEMBER);
  expect(await refund(MEMBER)).toBe(runId);
  for (const id of ['second', 'third']) await refund(id);
  await ask('send_signal', { report: { id: MEMBER, event: 'left', key: MEMBER }, actor: ANN });
  await ask('record_business_outcome', { report: { id: MEMBER, runId, name: 'kept' }, actor: ANN });

  expect(perform).toHaveBeenCalledTimes(2);
  expect(await budgets()).toMatchObject([{ key: MEMBER, used: 2 }]);
  expect(await budgets(MEMBER)).toMatchObject([{ key: MEMBER, remaining: 0 }]);
  expect(await notes()).toMatchObject([{ key: MEMBER }, { key: MEMBER }, { key: MEMBER }]);
  await expect(refund('intruder', 'other', MEMBER)).rejects.toThrow('thread');
  const { records } = await readFeed(place.store);
  const ofBudgets = JSON.stringify(records.filter(({ stream }) => stream.startsWith('budget-')));
  expect(ofBudgets).toContain('budget_settled');
  expect(ofBudgets).not.toContain(MEMBER);
  const plainNames = [
    `run-${runIdOf('shop', MEMBER)}`,
    `thread-${sha256(MEMBER)}`,
    budgetStream({ budget: 'refunds', key: MEMBER, window: 'total' }),
    threadStream('shop', MEMBER),
    memoryStream('shop', MEMBER),
    signalStream('left', MEMBER),
    signalIdStream(MEMBER),
    outcomeStream(MEMBER),
  ];
  // Nor does a new store pay for looking any of them up.
  const seen = JSON.stringify([records, read.mock.calls]);
  expect(plainNames.filter((name) => seen.includes(name.split('-')[1]))).toEqual([]);
});

test('a store that was begun without a key goes on with its intents, budgets, threads and notes', async () => {
  const place = await temporaryStore();
  const before = await shopOn(place);
  const old = await before.refund('first');
  expect(old).toBe(runIdOf('shop', 'first'));
  await before.close();

  const { ask, refund, budgets, notes, perform } = await shopOn(place, keyOf('one'));
  expect(await refund('first')).toBe(old);
  const later = [await refund('second'), await refund('third')];
  expect(later).not.toContain(runIdOf('shop', 'second'));
  expect(perform).toHaveBeenCalledTimes(1);
  expect(await budgets()).toMatchObject([{ key: MEMBER, used: 2 }]);
  expect(await notes()).toHaveLength(3);
  const { turns } = await ask('read_thread', {
    definition: 'shop',
    thread: MEMBER,
    order: 'oldest',
    limit: 9,
  });
  expect(turns.map(({ runId }) => runId)).toEqual([old, ...later]);
  await expect(refund('intruder', 'other', MEMBER)).rejects.toThrow('thread');
});

test('a ledger without the store’s key does not start, unless it names that key as lost', async () => {
  const place = await temporaryStore();
  await (await shopOn(place, keyOf('one'))).close();
  const [one, two] = [namingKeyIdOf('one'), namingKeyIdOf('two')];
  const read = vi.fn(() => undefined);
  await expect(shopOn(place, { file: 'a.key', read })).rejects.toThrow(
    `key ${one}, and there is none at a.key`,
  );
  expect(read.mock.calls).toEqual([[false]]);
  await expect(shopOn(place, keyOf('two', two))).rejects.toThrow(`key ${one}, and naming.key holds ${two}`);
  await (await shopOn(place, keyOf('two', one))).close();
  await expect(shopOn(place, keyOf('one', one))).rejects.toThrow(`needs the naming key ${two}`);
});
