import { sha256 } from '@belay/contracts';
import { threadStream } from '@belay/core';
import { pin } from '@belay/core/testing';
import { Contents } from '@belay/journal';
import { temporaryStore } from '@belay/store/testing';
import { expect, test } from 'vitest';
import { Queues } from '../queues/queues.ts';
import { ledgerOn } from '../testing/ledger-on.ts';
import { Names } from '../store/names.ts';

const ADMIN = { name: 'admin', keyId: 'admin' };
const NATS = { name: 'nats' };

async function shop() {
  const { store, folder } = await temporaryStore();
  const { ledger } = await ledgerOn(store, folder, 'only', 100);
  const bundle = { definitions: [pin().definition], budgets: [], alerts: [] };
  await ledger.definitions.publish({ bundle, actor: ADMIN });
  async function keyFor(name) {
    const grant = { name, scopes: ['runs:write'] };
    const { keyId } = await ledger.keys.create({ grant, keyHash: sha256(name), actor: ADMIN });
    return { name, keyId };
  }
  let count = 0;
  const submit = (actor, fields = {}) =>
    ledger.runs.submit({ intent: { definition: 'shop', intent: 'Hi.', id: `${count++}`, ...fields }, actor });
  return {
    ledger,
    ann: await keyFor('ann'),
    bob: await keyFor('bob'),
    submit,
    answer: (actor, fields) =>
      submit(actor, fields).then(
        () => 'accepted',
        ({ refusal }) => refusal.code,
      ),
    /** A thread as 0.1.0 left it: its runs have had their turns, and no event names its owner. */
    async unownedThread(thread, actors) {
      const queues = new Queues(
        { store, contents: new Contents(store), clock: { now: Date.now } },
        new Names(),
      );
      const stream = threadStream('shop', thread);
      for (const actor of actors) {
        const { runId: entry } = await submit(actor);
        const { last } = await queues.execute(stream, { type: 'join', entry });
        await queues.execute(stream, { type: 'leave', entry, startedAfter: last });
      }
    },
  };
}

test("NATS and a key reach neither each other's threads nor each other's runs", async () => {
  const { ann, submit, answer } = await shop();
  for (const [owner, other] of [
    [ann, NATS],
    [NATS, ann],
  ]) {
    const own = { id: owner.name, thread: owner.name };
    await submit(owner, own);
    expect([await answer(other, own), await answer(other, { thread: owner.name })]).toEqual([
      'conflict',
      'forbidden',
    ]);
    expect(await answer(owner, own)).toBe('accepted');
  }
});

test('an intent on NATS has the form of id that Belay gives only if Belay gave it', async () => {
  const { ledger, answer } = await shop();
  const intent = { definition: 'shop', intent: 'Hi.', id: 'nats-1790000000000-7' };
  expect(await answer(NATS, intent)).toBe('invalid');
  await ledger.runs.submit({ intent, actor: NATS, derivedId: true });
  expect(await answer(NATS, intent)).toBe('accepted');
});

test('a stored thread that names no owner belongs to whoever began it', async () => {
  const { ann, bob, answer, unownedThread } = await shop();
  await unownedThread('old', [ann, bob]);
  const joins = (actor) => answer(actor, { thread: 'old' });
  expect([await joins(bob), await joins(ADMIN), await joins(ann)]).toEqual([
    'forbidden',
    'accepted',
    'accepted',
  ]);
});

test('if the key that began it was replaced, it belongs to the key that went on with it', async () => {
  const { ledger, ann, bob, answer, unownedThread } = await shop();
  await unownedThread('old', [ann, bob]);
  await ledger.keys.revoke({ keyId: ann.keyId, actor: ADMIN });
  const joins = (actor) => answer(actor, { thread: 'old' });
  expect([await joins(NATS), await joins(bob)]).toEqual(['forbidden', 'accepted']);
});
