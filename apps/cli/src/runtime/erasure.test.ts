import { copyFileSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { ANN, BOB } from '@belay/core/testing';
import { verifyStore } from '@belay/evidence';
import { openSqliteStore, StoreUnavailableError } from '@belay/store';
import { temporaryStore } from '@belay/store/testing';
import { expect, onTestFinished, test } from 'vitest';
import { call, privacy, shop, until } from '../../../../test/support/erasure-shop.ts';
import { storedText } from '../../../../test/support/stored-text.ts';

const gone = { refusal: { code: 'gone' } };
const verified = (store) => verifyStore(store, {});

test('a person goes with their child, note, signal and large value, and what they shared stays for the other', async () => {
  const place = { ...(await temporaryStore()), checkpointEvery: 1 };
  const { ask, run, erase, begin, submit } = await shop(place);
  const notes = async () => (await ask('list_notes', { definition: 'shop' })).notes;
  const child = call('delegate', { intent: JSON.stringify({ say: 'for anna', steps: [] }) });
  const large = [call('echo', { large: 'anna' }), call('echo', { large: 'both' })];
  await ask('send_signal', { report: { id: 's', event: 'e', key: 'anna', data: 'to anna' }, actor: ANN });
  const steps = [child, ...large, call('parcel', { key: 'anna' })];
  const bob = await run('bob', [call('remember', { note: 'of bob' }), large[1]]);
  const anna = await run('anna', [call('remember', { note: 'of anna' }), ...steps], {
    id: 'x',
    thread: 'anna',
  });
  const [usage, [bobsNote]] = [await ask('read_usage', {}), await notes()];
  const listed = await begin({ subject: 'anna', dryRun: true });
  expect(storedText(place.folder)).toContain('to anna');
  // As a checkpoint has it.
  await until(() => storedText(place.folder).includes('"text":"of anna","at"'));

  const { runs } = await erase({ subject: 'anna' });

  expect(runs).toEqual([anna, expect.any(String)]);
  expect(listed).toMatchObject({ state: 'dry_run', runs });
  expect(storedText(place.folder)).not.toContain('anna');
  expect(await notes()).toEqual([bobsNote]);
  expect(await ask('replay_run', { runId: bob })).toMatchObject({ difference: null });
  await expect(ask('read_summary', { runId: anna })).rejects.toMatchObject(gone);
  await expect(ask('read_summary', { runId: anna, within: ['helper'] })).rejects.toThrow('There is no run');
  await expect(submit('anna', [], { id: 'x' })).rejects.toMatchObject(gone);
  expect(await verified(place.store)).toMatchObject({ ok: true, erased: 2 });
  expect(await ask('read_usage', {})).toEqual(usage);
  const { rebuildId } = await ask('start_rebuild', {});
  await until(async () => (await ask('read_rebuild', { rebuildId })).state === 'done');
  expect(await ask('read_usage', {})).toEqual(usage);

  // The same thread, key and value can be used again.
  const again = await run('anna', steps, { thread: 'anna' });
  await ask('send_signal', { report: { id: 't', event: 'e', key: 'anna' }, actor: ANN });
  await until(async () => (await ask('read_summary', { runId: again })).status === 'completed');
  const { events } = await ask('read_events', { runId: again, from: 0 });
  const { hash } = events.find(({ refs }) => refs).refs.result;
  expect((await ask('read_content_chunk', { runId: again, hash, index: 0 })).text).toMatch(/^"annax/);
  expect(await verified(place.store)).toMatchObject({ ok: true });
});

test('an open run is cancelled, and one with an unknown effect waits until that is settled', async () => {
  const { ask, run, erase, reaches } = await shop(await temporaryStore());
  const open = await run('anna', [call('parcel', { key: 1 })]);
  const doubted = await run('anna', [call('pay', { lost: true })]);

  const { erasureId, waiting } = await erase({ subject: 'anna' }, 'waiting');

  const [{ approvalId }] = (await ask('list_approvals', { status: 'pending' })).approvals;
  expect(waiting).toEqual([{ runId: doubted, reason: expect.stringContaining(approvalId) }]);
  await expect(ask('read_summary', { runId: open })).rejects.toMatchObject(gone);
  await ask('decide_approval', { approvalId, actor: ANN, decision: { decision: 'abandon' } });
  expect(await reaches(erasureId, 'done')).toMatchObject({ waiting: [] });
  expect((await ask('list_approvals', { status: 'all' })).approvals).toEqual([]);
  await expect(ask('read_approval', { approvalId })).rejects.toMatchObject(gone);
});

test("a thread that two people share goes on without the turns of one, and its rules still see the other's", async () => {
  const { ask, run, erase, prompts, performed } = await shop(await temporaryStore());
  const turn = (user, once) => run(user, [call('refund', { once })], { thread: 'group' });
  const [, before] = [await turn('anna', 1), await turn('bob', 2), await turn('anna', 3)];

  expect((await erase({ subject: 'anna' })).runs).toHaveLength(2);

  const after = await turn('bob', 2);
  expect(performed).toHaveLength(3);
  expect(await ask('read_summary', { runId: after })).toMatchObject({ status: 'completed' });
  expect(prompts.at(-1)).not.toContain('anna');
  expect(await ask('replay_run', { runId: after })).toMatchObject({ difference: null, verdicts: 1 });
  await expect(ask('replay_run', { runId: before })).rejects.toThrow('which was erased');
  const { turns } = await ask('read_thread', { definition: 'shop', thread: 'group', order: 'oldest' });
  expect(turns.map(({ runId }) => runId)).toEqual([before, after]);
});

test("runs from before there was a subject are found under today's expression, and one run takes its thread", async () => {
  const { run, erase, begin, publish, submit } = await shop(await temporaryStore(), {});
  const [anna, first] = [await run('anna'), await run('bob', [], { thread: 't' })];
  const second = await run('bob', [], { thread: 't' });
  await expect(begin({ subject: 'anna' })).rejects.toThrow('No definition has privacy.subject');
  await publish({ privacy });

  await expect(begin({ subject: 'anna', reason: 'anna asked' })).rejects.toThrow('must not hold the subject');
  await expect(submit(undefined)).rejects.toThrow('privacy.subject of shop has no value here');
  expect((await erase({ subject: 'anna' })).runs).toEqual([anna]);
  expect((await erase({ runId: second })).runs).toEqual([second, first]);
});

const booking = call('delegate', { intent: JSON.stringify({ say: 'for anna', steps: [call('book')] }) });

test('an undo that the cancelling starts runs to its end, and is erased too', async () => {
  const place = await temporaryStore();
  const { ask, run, erase, reaches, performed } = await shop(place, { privacy, undoOn: ['cancelled'] });
  await run('anna', [booking, call('book'), call('parcel', { key: 1 })]);

  // No agent lists `unbook`, so each call of it needs an approval.
  const { erasureId, waiting } = await erase({ subject: 'anna' }, 'waiting');
  expect(waiting).toEqual([{ runId: expect.any(String), reason: expect.stringContaining('It undoes') }]);
  for (let left = 2; left > 0; left--) {
    const pending = async () => (await ask('list_approvals', { status: 'pending' })).approvals[0];
    const { approvalId } = await until(pending);
    await ask('decide_approval', { approvalId, actor: BOB, decision: { decision: 'approve' } });
  }

  expect((await reaches(erasureId, 'done')).runs).toHaveLength(4);
  expect(performed).toEqual(['book', 'book', 'unbook', 'unbook']);
  expect(storedText(place.folder)).not.toContain('anna');
});

test('an erasure names an undo that is queued behind a run that waits', async () => {
  const { ask, run, erase } = await shop(await temporaryStore());
  await run('anna', [booking], { thread: 't' });
  const { runId } = (await ask('list_runs', { definition: 'helper' })).runs[0];
  const ahead = await run('anna', [call('parcel', { key: 1 })], { thread: 't' });
  const undo = await ask('undo_run', { runId, actor: ANN });

  const { waiting } = await erase({ runId }, 'waiting');

  expect(waiting).toEqual([
    {
      runId: undo.runId,
      reason: expect.stringContaining(`It is behind run ${ahead}, which waits for: event.`),
    },
  ]);
});

test('a run whose child is erased says why it cannot be undone or retried', async () => {
  const { ask, run, erase } = await shop(await temporaryStore(), { privacy, undoOn: ['cancelled'] });
  const runId = await run('bob', [booking, call('book'), call('parcel', { key: 1 })]);
  const [child] = (await ask('list_runs', { definition: 'helper' })).runs;
  const { remaining } = await erase({ runId: child.runId });
  expect(remaining[0]).toContain(runId);

  await ask('cancel', { runId, actor: ANN });

  const summary = (id) => ask('read_summary', { runId: id });
  const undoId = await until(async () => (await summary(runId)).undoneBy);
  await until(async () => (await summary(undoId)).endedAt);
  const why = expect.stringContaining(`${child.runId} was erased`);
  expect(await summary(undoId)).toMatchObject({ status: 'stopped', outcome: why });
  for (const request of ['undo_run', 'retry_run'])
    await expect(ask(request, { runId, actor: ANN })).rejects.toMatchObject({
      refusal: { code: 'conflict', message: why },
    });
});

test('a fork that is stored only after the erasure of its origin is erased too', async () => {
  const { store, folder } = await temporaryStore();
  let release;
  const stalling = Object.fromEntries(
    ['truncate', 'scrub', 'read', 'readAll'].map((it) => [it, store[it].bind(store)]),
  );
  stalling.append = async (stream, expected, records) => {
    if (records[0].json.includes('"forkedFrom"')) await new Promise((resolve) => (release = resolve));
    return store.append(stream, expected, records);
  };
  const { ask, run, erase } = await shop({ store: stalling, folder });
  const runId = await run('anna');
  const forking = ask('fork_run', { runId, actor: ANN, anyVersion: false, fork: { id: 'f', at: 1 } });
  await until(() => release);
  await erase({ subject: 'anna' });

  release();
  await forking;

  await until(() => !storedText(folder).includes('anna'));
});

/** A store whose process dies right after its write number `last`. */
function dyingAfter(store, last, onDeath) {
  let writes = 0;
  const guarded =
    (name) =>
    async (...args) => {
      if (writes >= last) throw new StoreUnavailableError('The process is dead.');
      const isLast = !name.startsWith('read') && ++writes === last;
      const result = await store[name](...args);
      if (!isLast) return result;
      onDeath();
      throw new StoreUnavailableError('The process is dead.');
    };
  return Object.fromEntries(
    ['append', 'truncate', 'scrub', 'read', 'readAll'].map((it) => [it, guarded(it)]),
  );
}

test('a crash after any write of an erasure ends in the same state', { timeout: 120_000 }, async () => {
  const seed = await temporaryStore();
  const seeded = await shop(seed);
  await seeded.run('bob', [call('remember', { note: 'of bob' })]);
  const steps = [
    call('remember', { note: 'of anna' }),
    call('echo', { large: 'anna' }),
    call('parcel', { key: 'anna' }),
  ];
  await seeded.run('anna', steps, { thread: 'anna' });
  await seeded.close();
  await seed.store.close();

  async function crashAfter(writes) {
    const folder = join(seed.folder, `${writes}`);
    mkdirSync(folder);
    copyFileSync(join(seed.folder, 'store.db'), join(folder, 'events.db'));
    const store = await openSqliteStore(join(folder, 'events.db'));
    onTestFinished(() => store.close());
    let died = false;
    const first = await shop({ store: dyingAfter(store, writes, () => (died = true)), folder });
    first.begin({ subject: 'anna' }).catch(() => {});
    const isDone = async () => (await store.read('erasure-e0', 0, 99)).at(-1)?.includes('erasure_ended');
    await until(async () => died || isDone());
    await first.close();
    // Nobody asks again: the sweep finds it.
    const { ask, close } = await shop({ store, folder });
    await until(isDone);
    const state = {
      isThere: storedText(folder).includes('anna'),
      runs: (await ask('list_runs', {})).runs.map(({ runId }) => runId),
      notes: (await ask('list_notes', { definition: 'shop' })).notes.map(({ text }) => text),
      usage: await ask('read_usage', {}),
      verified: await verified(store).then(({ ok, erased }) => ({ ok, erased })),
    };
    await close();
    return { died, state };
  }

  const ends = await Promise.all(Array.from({ length: 22 }, (_, index) => crashAfter(index + 1)));

  const uncut = ends.at(-1);
  expect(uncut).toMatchObject({
    died: false,
    state: { isThere: false, notes: ['of bob'], verified: { ok: true, erased: 1 } },
  });
  for (const { state } of ends) expect(state).toEqual(uncut.state);
});
