import { refuse, RefusedError } from '@belay/contracts';
import { expect, test } from 'vitest';
import { takeBusinessOutcomes } from './outcome-intake.ts';

test('an unknown ref stays on the bus for a minute, and an outage for as long as it lasts', async () => {
  const published = [];
  let [elapsed, code] = [0, 'not_found'];
  let handler;
  const bus = {
    consume: (_inlet, given) => void (handler = given),
    publish: async ({ json }) => void published.push(JSON.parse(json)),
  };
  takeBusinessOutcomes({ elapsed: () => elapsed }, bus, async () => {
    throw new RefusedError(refuse(code, 'No.'));
  });
  const payload = Buffer.from(JSON.stringify({ id: 'sale-1', ref: 'c-1', name: 'redeemed' }));
  const deliver = () => handler({ id: '1', payload });

  await expect(deliver()).rejects.toThrow('No.');
  elapsed = 59_999;
  await expect(deliver()).rejects.toThrow('No.');
  [elapsed, code] = [60_000, 'unavailable'];
  await expect(deliver()).rejects.toThrow('No.');
  expect(published).toEqual([]);

  code = 'not_found';
  await deliver();
  expect(published).toEqual([{ status: 'rejected', intentId: null, outcomeId: 'sale-1', reason: 'No.' }]);
});
