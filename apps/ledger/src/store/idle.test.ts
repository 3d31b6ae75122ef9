import { pin } from '@belay/core/testing';
import { newPrivateKeyPem, parseKeyring } from '@belay/evidence';
import { expect, test, vi } from 'vitest';
import { actor, eventually, ledgersAt } from '../testing/running-ledger.ts';

const ALERTS = [{ on: ['run_failed'], webhook: { url: 'https://hooks.invalid/' } }];
const savedSealFile = { readSavedSeal() {}, writeSavedSeal() {} };
const keyring = parseKeyring(newPrivateKeyPem(), 'the key');

test.each([
  ['that seals', { signing: { ...savedSealFile, everyMs: 100, keyring: () => keyring } }],
  ['that notes seals', { savedSealFile }],
])('an idle ledger %s reads only its halts and keys until the store has news', async (_, options) => {
  const world = await ledgersAt('2030-01-01T00:00Z');
  const { store } = world;
  let spell;
  store.quietSpell = () => spell;
  const sendWebhook = vi.fn(async () => 200);
  const ledger = await world.start({ ...options, sendWebhook });
  await ledger.definitions.publish({
    bundle: { definitions: [pin().definition], budgets: [], alerts: ALERTS },
    actor,
  });
  const [read, readAll] = [vi.spyOn(store, 'read'), vi.spyOn(store, 'readAll')];
  async function readsInSomeSeconds() {
    [read, readAll].forEach((spy) => spy.mockClear());
    await eventually(() => (world.pass(1000), expect(read.mock.calls.length).toBeGreaterThan(20)));
    return [
      ...new Set(read.mock.calls.map(([stream]) => stream)),
      ...(readAll.mock.calls.length > 0 ? ['the feed'] : []),
    ];
  }
  expect(await readsInSomeSeconds()).toContain('the feed');

  spell = 1;
  await eventually(async () => expect(await readsInSomeSeconds()).toEqual(['control']));
  const { runId } = await ledger.runs.submit({
    intent: { definition: 'shop', id: 'a', intent: 'Pay.' },
    actor,
  });
  const performed = { succeeded: false };
  await ledger.workers.record(runId, { type: 'give_up', taskId: 'any', reason: 'No.', performed });
  // A query never rests on the spell.
  expect((await ledger.views.runs({ limit: 9 })).runs).toMatchObject([{ runId, status: 'failed' }]);

  spell = 2;
  await eventually(() => expect(sendWebhook).toHaveBeenCalled());
});
