// Retention and legal holds, on the real ledger and workers. The tests set the date, and make each pass themselves.
import { copyFileSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { ANN, HOUR } from '@belay/core/testing';
import { verifyStore } from '@belay/evidence';
import { openSqliteStore } from '@belay/store';
import { temporaryStore } from '@belay/store/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { namingKey } from '../../../../test/simulation/naming.ts';
import { call, privacy, shop, until } from '../../../../test/support/erasure-shop.ts';
import { storedText } from '../../../../test/support/stored-text.ts';

const DAY = 24 * HOUR;
const byId = (a, b) => a.localeCompare(b);
const retaining = (days, fields = {}) => ({ privacy: { ...privacy, retainMs: days * DAY }, ...fields });

async function retainingShop(place, definition = retaining(30)) {
  const opened = await shop(place, definition);
  const { ask, ledger } = opened;
  const realNow = Date.now.bind(Date);
  let aheadMs = 0;
  const now = vi.spyOn(Date, 'now').mockImplementation(() => realNow() + aheadMs);
  onTestFinished(() => now.mockRestore());
  let placed = 0;
  return {
    ...opened,
    /** The runs that are left after a pass, that many days later. */
    async leftAfter(days) {
      aheadMs += days * DAY;
      await ledger.retention.pass('shop');
      return (await ask('list_runs', {})).runs.map(({ runId }) => runId).toSorted(byId);
    },
    hold: (request) => ask('place_legal_hold', { legalHoldId: `h${placed++}`, request, actor: ANN }),
    release: ({ legalHoldId }) => ask('release_legal_hold', { legalHoldId, actor: ANN }),
  };
}

test('old turns expire with their notes and children, and the thread goes on from those that are left', async () => {
  const place = await temporaryStore();
  const { ask, run, leftAfter, prompts, performed } = await retainingShop(place);
  const turn = (user, steps) => run(user, steps, { thread: 't' });
  const child = call('delegate', { intent: JSON.stringify({ say: 'for anna', steps: [] }) });
  await turn('anna', [call('remember', { note: 'of anna' }), child, call('refund', { once: 1 })]);
  expect(await leftAfter(20)).toHaveLength(2);
  const young = await turn('bob', [call('refund', { once: 2 })]);
  const usage = await ask('read_usage', {});
  expect(await ask('find_runs_of_subject', { subject: 'bob' })).toEqual([young]);
  expect(await ask('find_runs_of_subject', { subject: 'anna' })).toHaveLength(2);

  expect(await leftAfter(11)).toEqual([young]);

  expect(await ask('list_runs', { q: 'words' })).toMatchObject({ total: 1, runs: [{ runId: young }] });
  expect(await ask('read_usage', {})).toEqual(usage);
  expect((await ask('list_notes', { definition: 'shop' })).notes).toEqual([]);
  performed.length = 0;
  const next = await turn('bob', [call('refund', { once: 2 }), call('refund', { once: 1 })]);
  expect(await ask('read_summary', { runId: next })).toMatchObject({ status: 'completed' });
  expect([prompts.at(-1).includes('anna'), performed]).toEqual([false, ['refund']]);
  expect(await leftAfter(31)).toEqual([]);
  expect(storedText(place.folder)).not.toMatch(/anna|words of bob/);
  expect(await verifyStore(place.store, {})).toMatchObject({ ok: true, erased: 4 });
});

test('a run stays while its fork is young or one of its effects is unknown, and nothing is cancelled', async () => {
  const { ask, run, leftAfter } = await retainingShop(await temporaryStore());
  const forked = await run('anna', [call('echo')]);
  const doubted = await run('anna', [call('pay', { lost: true })]);
  await ask('cancel', { runId: doubted, actor: ANN });
  await leftAfter(20);
  const { runId: fork } = await ask('fork_run', {
    runId: forked,
    fork: { id: 'f', at: 2 },
    actor: ANN,
    anyVersion: true,
  });
  await until(async () => (await ask('read_summary', { runId: fork })).status === 'completed');

  expect(await leftAfter(11)).toEqual([forked, fork, doubted].toSorted(byId));
  expect(await leftAfter(20)).toEqual([doubted]);
});

test.for([
  ['was cancelled in the queue', {}],
  ['had its turn while the call was in the background', { background: true }],
])('a message that %s stays until an earlier call is decided', async ([, fields]) => {
  const tools = { pay: { grant: { authority: 'review' } } };
  const definition = retaining(0.01, { tools, ...fields });
  const { ask, run, submit, leftAfter } = await retainingShop(await temporaryStore(), definition);
  const first = await run('anna', [call('pay')], { thread: 't' });
  const { runId: message } = await submit('anna', [], { thread: 't' });
  if (!fields.background) await ask('cancel', { runId: message, actor: ANN });
  await until(async () => (await ask('read_summary', { runId: message })).endedAt);

  expect(await leftAfter(0.02)).toEqual([first, message].toSorted(byId));

  const [{ approvalId, laterMessages }] = (await ask('list_approvals', { status: 'pending' })).approvals;
  expect(laterMessages).toMatchObject([{ id: message }]);
  await ask('decide_approval', { approvalId, actor: ANN, decision: { decision: 'reject' } });
  await until(async () => !(await leftAfter(0.02)).includes(message));
});

test('a signal that waits for a later run outlasts the expired run that had its key', async () => {
  const { ask, run, submit, leftAfter } = await retainingShop(await temporaryStore(), retaining(1));
  const signal = (id) => ask('send_signal', { report: { id, event: 'e', key: 'k' }, actor: ANN });
  const ends = (runId) => until(async () => (await ask('read_summary', { runId })).status === 'completed');
  const first = await run('anna', [call('parcel', { key: 'k' })]);
  await signal('first');
  await ends(first);
  await signal('second');
  expect(await leftAfter(2)).toEqual([]);

  const { runId } = await submit('anna', [call('parcel', { key: 'k' })]);

  await ends(runId);
  const { events } = await ask('read_events', { runId, from: 0 });
  expect(events.find(({ type }) => type === 'wait_ended').signal).toBeDefined();
});

test('the last version decides, a day after it has shortened retain, and not during a halt', async () => {
  const { ask, run, publish, leftAfter } = await retainingShop(await temporaryStore(), { privacy });
  const runId = await run('anna');
  expect(await leftAfter(100)).toEqual([runId]);
  await publish(retaining(3));
  expect(await leftAfter(0.9)).toEqual([runId]);
  await publish(retaining(300));
  expect(await leftAfter(2)).toEqual([runId]);
  await publish(retaining(30));
  await publish(retaining(30, { instructions: 'Another change.' }));
  expect(await leftAfter(0.9)).toEqual([runId]);
  const { haltId } = await ask('place_halt', { halt: { definition: 'shop' }, actor: ANN });
  expect(await leftAfter(0.2)).toEqual([runId]);
  await ask('lift_halt', { haltId, actor: ANN });
  await ask('retire_definition', { name: 'shop', actor: ANN });
  expect(await leftAfter(0)).toEqual([]);
});

test('a legal hold keeps runs from retention and from an erasure, which goes on after the release', async () => {
  const place = await temporaryStore();
  const { ask, run, hold, release, begin, erase, reaches, leftAfter } = await retainingShop(place);
  const [first, ofBob] = [await run('anna'), await run('bob'), await run('bob')];
  const onAnna = await hold({ subject: 'anna', reason: 'Case 7' });
  const onRun = await hold({ runId: ofBob });
  const child = call('delegate', { intent: JSON.stringify({ say: 'for anna', steps: [] }) });
  await run('anna', [child]);
  const waiting = [{ runId: ofBob, reason: `The legal hold ${onRun.legalHoldId} keeps it.` }];

  expect(await begin({ subject: 'bob', dryRun: true })).toMatchObject({ waiting });
  const erasure = await erase({ subject: 'bob' }, 'waiting');
  expect(erasure.waiting).toEqual(waiting);
  expect(await leftAfter(31)).toHaveLength(4);

  expect(onAnna.runs).toEqual([first]);
  expect(await ask('list_legal_holds', {})).toMatchObject([
    { subject: 'anna', by: ANN.name },
    { runId: ofBob },
  ]);
  await Promise.all([release(onRun), release(onAnna)]);
  await reaches(erasure.erasureId, 'done');
  expect(await leftAfter(0)).toEqual([]);
  expect(storedText(place.folder)).not.toContain('anna');
  expect((await ask('list_legal_holds', {}))[0]).toMatchObject({
    reason: 'Case 7',
    released: { by: ANN.name },
  });
  await expect(hold({ runId: first })).rejects.toMatchObject({ refusal: { code: 'gone' } });
});

test('a legal hold on an address keeps the later runs in which it is masked', async () => {
  const masking = { privacy: { ...retaining(30).privacy, mask: ['email'] } };
  const { run, hold, leftAfter } = await retainingShop({ ...(await temporaryStore()), namingKey }, masking);
  await hold({ subject: 'ada@example.com' });
  const [kept] = [await run('ada@example.com'), await run('bob@example.com')];

  expect(await leftAfter(31)).toEqual([kept]);
});

test.for([
  ['clearance_given', 'is kept'],
  ['run_erased', 'is refused'],
])('a legal hold that comes just before %s %s', async ([type]) => {
  const { store, folder } = await temporaryStore();
  let placing;
  const append = async (stream, expected, records) => {
    if (records[0].type === type) await (placing ??= hold({ runId }).catch((error) => error));
    return store.append(stream, expected, records);
  };
  const bound = ['truncate', 'scrub', 'read', 'readAll'].map((name) => [name, store[name].bind(store)]);
  const [{ run, erase }, { hold }] = [
    await shop({ store: { ...Object.fromEntries(bound), append }, folder }),
    await retainingShop({ store, folder: (await temporaryStore()).folder }, { privacy }),
  ];
  const runId = await run('anna');

  await erase({ runId }, type === 'run_erased' ? 'done' : 'waiting');

  expect(await placing).toMatchObject(
    type === 'run_erased' ? { refusal: { code: 'gone' } } : { runs: [runId] },
  );
});

test('a restored store gets its legal holds back before anything expires', async () => {
  const place = await temporaryStore();
  const saved = [];
  const savedLegalHolds = { read: () => saved, add: (change) => saved.push(change) };
  const before = await shop(place, retaining(30));
  const [kept, freed] = [await before.run('anna'), await before.run('bob')];
  await before.close();
  await place.store.close();
  const open = async (name) => {
    const folder = join(place.folder, name);
    mkdirSync(folder);
    copyFileSync(join(place.folder, 'store.db'), join(folder, 'events.db'));
    const store = await openSqliteStore(join(folder, 'events.db'));
    onTestFinished(() => store.close());
    return { store, folder, savedLegalHolds };
  };
  const { ask } = await shop(await open('lost'), retaining(30));
  for (const runId of [kept, freed])
    await ask('place_legal_hold', { legalHoldId: runId, request: { runId }, actor: ANN });
  await ask('release_legal_hold', { legalHoldId: freed, actor: ANN });

  expect(await (await retainingShop(await open('restored'))).leftAfter(31)).toEqual([kept]);
});

test("a candidate's shorter retain deletes nothing until a day after its promotion", async () => {
  const { ask, run, publish, leftAfter } = await retainingShop(await temporaryStore());
  const old = await run('anna', []);
  await publish(retaining(3), 10);
  expect(await leftAfter(10)).toEqual([old]);
  await ask('promote_version', { name: 'shop', version: 2, actor: ANN });
  expect([await leftAfter(0.5), await leftAfter(1)]).toEqual([[old], []]);
});
