// Erasure on the stores that free their disk later: a real PostgreSQL, and the KurrentDB double.
import { verifyStore } from '@belay/evidence';
import { openStoreAt } from '@belay/store';
import { expect, onTestFinished, test } from 'vitest';
import { temporaryFolder } from '../../../../libs/store/src/testing/folder.ts';
import { call, shop } from '../../../../test/support/erasure-shop.ts';
import { startKurrentDouble } from '../../../../test/support/kurrent-double/index.ts';
import { startPostgres } from '../../../../test/support/postgres.ts';
import { storedText } from '../../../../test/support/stored-text.ts';
import { describeWithPostgres } from '../../../../test/support/with-postgres.ts';

/** With a data folder of its own, so that its projections are folded from the start. */
async function shopAt(url) {
  const place = { store: await openStoreAt(url), folder: temporaryFolder() };
  onTestFinished(() => place.store.close());
  return { ...place, ...(await shop(place)) };
}

async function eraseAnna(url) {
  const { ask, run, erase, close } = await shopAt(url);
  const stepsOf = (user) => [call('remember', { note: `of ${user}` }), call('echo', { large: user })];
  const bob = await run('bob', stepsOf('bob'));
  await run('anna', stepsOf('anna'), { thread: 'anna' });
  const usage = await ask('read_usage', {});
  const { remaining } = await erase({ subject: 'anna' });
  await close();

  async function expectOnlyBob() {
    const fresh = await shopAt(url);
    expect((await fresh.ask('list_runs', {})).runs).toMatchObject([{ runId: bob }]);
    expect((await fresh.ask('list_notes', { definition: 'shop' })).notes).toMatchObject([{ text: 'of bob' }]);
    expect(await fresh.ask('read_usage', {})).toEqual(usage);
    expect(await fresh.ask('replay_run', { runId: bob })).toMatchObject({ difference: null });
    expect(await verifyStore(fresh.store, {})).toMatchObject({ ok: true, erased: 1 });
    expect(storedText(fresh.folder)).not.toContain('anna');
    await fresh.close();
  }
  return { remaining, expectOnlyBob };
}

describeWithPostgres('on PostgreSQL', () => {
  test('the rows go at once, and the erasure says that the files wait for a vacuum', async () => {
    const postgres = await startPostgres();
    onTestFinished(() => postgres.stop());

    const { remaining, expectOnlyBob } = await eraseAnna(postgres.url);

    const rowsOf = (user) =>
      postgres.sql('SELECT type FROM belay.records WHERE strpos(json, $1) > 0', [user]);
    expect(await rowsOf('anna')).toEqual([]);
    expect(await rowsOf('bob')).not.toEqual([]);
    expect(remaining.join()).toContain('vacuum');
    await expectOnlyBob();
  });
});

test('on the KurrentDB double, a rebuild brings nothing back from $all, and a scavenge leaves nothing', async () => {
  const double = await startKurrentDouble();
  onTestFinished(() => double.stop());
  const { log } = double;
  const ofAnna = () => log.all.filter(({ data }) => data.includes('anna')).map(({ type }) => type);

  const { remaining, expectOnlyBob } = await eraseAnna(double.url);

  expect(remaining.join()).toContain('scavenged');
  expect(ofAnna()).toContain('user_intent');
  await expectOnlyBob();
  log.scavenge(({ stream, revision }) => revision < (log.truncations.get(stream) ?? 0));
  expect(ofAnna()).toEqual([]);
  await expectOnlyBob();
});
