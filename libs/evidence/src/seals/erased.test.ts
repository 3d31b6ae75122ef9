import { chain, EMPTY_HEAD, eventIdOf } from '@belay/core';
import { temporaryStore } from '@belay/store/testing';
import { expect, test } from 'vitest';
import { newPrivateKeyPem, parseKeyring } from './keys.ts';
import { signSeal } from './seal.ts';
import { verifyStore } from './verify-store.ts';

const at = '2030-01-01T00:00:00.000Z';
const RECEIPT = {
  type: 'run_erased',
  runId: 'a',
  erasureId: 'e',
  definition: 'shop',
  version: 1,
  startedAt: at,
  endedAt: at,
  status: 'completed',
  tokens: 0,
  usd: 0,
  calls: [],
  usage: [],
};

/** Two sealed events of `stream`, which are then deleted behind `body`. */
async function flawsAfter(body, { stream = 'run-a', prev = '' } = {}) {
  const { store } = await temporaryStore();
  async function append(name, fields, head = EMPTY_HEAD) {
    const { event, json } = chain(fields, { stream: name }, head, at);
    await store.append(name, head.seq, [{ id: eventIdOf(event.hash), type: event.type, json }]);
    return event;
  }
  const last = await append(stream, { type: 'second' }, await append(stream, { type: 'first' }));
  const covered = {
    storeId: 's',
    heads: [[stream, 1, last.hash]],
    reach: { position: null, hash: last.hash, events: 2 },
  };
  await append('seals', signSeal(covered, undefined, at, parseKeyring(newPrivateKeyPem(), 'key')));
  await append('erasure-e', { type: 'erasure_requested' });
  await append(stream, body, { seq: 1, hash: prev || last.hash });
  await store.truncate(stream, 2);
  const { flaws, erased, unsealed } = await verifyStore(store, {});
  return { flaws: flaws.map(({ what }) => what).join('; '), erased, unsealed };
}

test('a receipt stands for the sealed events before it', async () => {
  expect(await flawsAfter(RECEIPT)).toEqual({ flaws: '', erased: 1, unsealed: 2 });
});

test.for([
  ['no receipt', { type: 'third' }, {}, 'event 1 is gone'],
  ['a receipt of other events', RECEIPT, { prev: 'other' }, 'event 1 is gone'],
  ['a receipt of no erasure', { ...RECEIPT, erasureId: 'f' }, {}, 'names the erasure f'],
  ['a marker in place of a receipt', { type: 'stream_erased', erasureId: 'e' }, {}, 'no erasure does'],
  [
    'a marker in a budget',
    { type: 'stream_erased', erasureId: 'e' },
    { stream: 'budget-a' },
    'no erasure does',
  ],
])('events that were deleted with %s are caught', async ([, body, options, flaw]) => {
  expect((await flawsAfter(body, options)).flaws).toContain(flaw);
});
