// What must hold when masks come and go, and what a guess can confirm after an erasure.
import { sha256 } from '@belay/contracts';
import { reportHashOf } from '@belay/core';
import { ANN, pin } from '@belay/core/testing';
import { verifyStore } from '@belay/evidence';
import { temporaryStore } from '@belay/store/testing';
import { expect, test } from 'vitest';
import { call, privacy, shop, until } from '../../../../test/support/erasure-shop.ts';
import { storedText } from '../../../../test/support/stored-text.ts';

const namingKey = { file: 'naming.key', read: () => 'one' };
const ADA = 'ada@example.com';
const CARD = '4242 4242 4242 4242';
const MEMBER = { name: 'member', pattern: String.raw`\d{6}` };

async function keyedShop(rest) {
  const place = await temporaryStore();
  return { ...place, ...(await shop({ ...place, namingKey }, rest)) };
}

test('the same file or large value confirms nothing after an erasure, and is still whole for another person', async () => {
  const { store, folder, ask, run, erase } = await keyedShop({ privacy });
  const data = Buffer.from('a passport').toString('base64');
  const send = (user) =>
    run(user, [call('echo', { large: 'both' })], { attachments: [{ mediaType: 'text/plain', data }] });
  const [, bob] = [await send('anna'), await send('bob')];

  await erase({ subject: 'anna' });
  const { events } = await ask('read_events', { runId: bob, from: 0 });
  const [{ hash }] = events.find(({ attachments }) => attachments).attachments;
  expect(JSON.parse(await ask('read_content', { runId: bob, hash }))).toBe(data);
  expect(await verifyStore(store, {})).toMatchObject({ ok: true });
  await erase({ subject: 'bob' });

  const guesses = [data, `both${'x'.repeat(300_000)}`].map((it) => sha256(JSON.stringify(it)));
  expect(guesses.filter((it) => storedText(folder).includes(it))).toEqual([]);
});

test('a note, a cancellation and an outcome keep neither a card number nor a plain hash of it', async () => {
  const { folder, ask, run } = await keyedShop({ privacy: { mask: ['card_number'] } });
  // Escapes get this number past the intent's mask, so that the model writes it.
  const note = call('remember', { note: '§000 0566 5566 5556' });
  const intent = JSON.stringify({ say: '', steps: [note, call('parcel', { key: 1 })] });
  const runId = await run('anna', [], { intent: intent.replaceAll('§', String.raw`\u0034`) });
  await ask('cancel', { runId, actor: ANN, reason: `Stolen: ${CARD}` });
  const report = { id: 'o', runId, name: `paid by ${CARD}` };
  for (const _ of ['sent', 'resent']) await ask('record_business_outcome', { report, actor: ANN });

  expect((await ask('list_notes', { definition: 'shop' })).notes).toMatchObject([
    { text: '[card_number ending 5556]' },
  ]);
  const sought = ['Stolen: [card_number ending 4242]', CARD, reportHashOf(report)];
  expect(sought.map((it) => storedText(folder).includes(it))).toEqual([true, false, false]);
});

test('a limit, a thread and a memory go on when their key comes to be masked', async () => {
  const budgets = [{ name: 'refunds', limit: '1', per: 'total', timezone: 'UTC' }];
  const { ask, run, performed, prompts } = await keyedShop({});
  const publish = (fields) => {
    const tools = {
      pay: { grant: { spend: [{ budget: 'refunds', amount: '1', key: 'input.user' }] } },
      remember: { effect: 'idempotent', connection: { kind: 'memory', action: 'remember' } },
    };
    const keyed = { memory: { key: 'input.user', maxItems: 9 }, thread: { key: 'input.user' } };
    const { definition } = pin({ budgets, tools, ...keyed, ...fields });
    return ask('publish', { bundle: { definitions: [definition], budgets, alerts: [] }, actor: ANN });
  };
  await publish({});
  await run(ADA, [call('pay', { n: 1 }), call('remember', { note: 'likes tea' })], { thread: 't' });

  await publish({ privacy: { mask: ['email'] } });

  await run(ADA, [call('pay', { n: 2 })]);
  expect(performed).toEqual(['pay']);
  expect(prompts.at(-1)).toContain('likes tea');
  await run(ADA, [], { thread: 't' });
  await expect(run('bob@example.com', [], { thread: 't' })).rejects.toThrow('bound to another value');
});

test('a subject that a pattern masks in part is held, and is erased once its definition is retired', async () => {
  const { ask, run, begin } = await keyedShop({ privacy: { ...privacy, mask: [MEMBER] } });
  const request = { subject: 'm-104200' };
  await ask('place_legal_hold', { legalHoldId: 'legal_1', request, actor: ANN });
  const runId = await run(request.subject);
  const listed = () => begin({ ...request, dryRun: true });
  expect(await listed()).toMatchObject({ runs: [runId], waiting: [{ runId }] });

  await ask('retire_definition', { name: 'shop', actor: ANN });

  expect(await listed()).toMatchObject({ runs: [runId] });
});

test('a worklist item is not run again when its id comes to be masked, or no longer is', async () => {
  const { ledger, ask, publish } = await keyedShop({});
  ledger.triggers.start();
  const { firings } = ledger.triggers;
  async function fire(firingId, mask, names) {
    const items = JSON.stringify(names.map((it) => `${it}@example.com`));
    const forEach = { tool: 'echo', args: {}, items, id: 'item' };
    const trigger = { kind: 'subject', subject: 's', intent: '{"say":"","steps":[]}', forEach };
    await publish({ triggers: [trigger], privacy: { mask } });
    const cause = { definition: 'shop', trigger: 's', intentId: firingId, input: {}, hasList: true };
    await firings.start(firingId, { ...cause, dueAt: new Date().toISOString() });
    await until(async () => (await firings.read(firingId)).ended);
    return firings.read(firingId);
  }

  expect(await fire('a', [], ['ada'])).toMatchObject({ started: 1 });
  expect(await fire('b', ['email'], ['ada', 'bob'])).toMatchObject({ started: 1, known: 1 });
  expect(await fire('c', [], ['cy', 'bob', 'ada'])).toMatchObject({ started: 1, known: 2 });
  expect((await ask('list_runs', {})).runs).toHaveLength(3);
});
