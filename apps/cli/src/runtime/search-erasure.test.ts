import { temporaryStore } from '@belay/store/testing';
import { expect, test } from 'vitest';
import { call, shop, until } from '../../../../test/support/erasure-shop.ts';
import { storedText } from '../../../../test/support/stored-text.ts';

// Only the index of a search has these in lower case, so to find them in the files is to find them there.
const [ERASED, KEPT] = ['QUOKKA', 'WOMBAT'];

test("an erased run's words leave the search and the bytes of its index, and a rebuild does not bring them back", async () => {
  const place = await temporaryStore();
  const { ask, run, erase } = await shop(place);
  const found = async (q) => (await ask('list_runs', { q })).runs.map(({ runId }) => runId);
  const anna = await run('anna', [call('echo', { pets: [ERASED, KEPT] })]);
  const bob = await run('bob', [call('echo', { pets: [KEPT] })]);
  expect(await found(ERASED)).toEqual([anna]);
  expect(storedText(place.folder)).toContain('quokka');

  await erase({ subject: 'anna' });

  expect(storedText(place.folder)).not.toMatch(/quok/i);
  expect([await found(ERASED), await found(KEPT)]).toEqual([[], [bob]]);
  const { rebuildId } = await ask('start_rebuild', { name: 'runs' });
  await until(async () => (await ask('read_rebuild', { rebuildId })).state === 'done');
  expect([await found(ERASED), await found(KEPT)]).toEqual([[], [bob]]);
});
