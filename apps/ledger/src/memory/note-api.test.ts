import { memoryStream } from '@belay/core';
import { ANN, BOB, pin } from '@belay/core/testing';
import { Contents } from '@belay/journal';
import { temporaryStore } from '@belay/store/testing';
import { expect, test } from 'vitest';
import { Memories } from './memories.ts';
import { ledgerOn } from '../testing/ledger-on.ts';
import { Names } from '../store/names.ts';

/** A ledger in which each of `members` has one note. */
async function remembering(members) {
  const { store, folder } = await temporaryStore();
  const { ledger } = await ledgerOn(store, folder, 'only', 1000);
  const { definition } = pin({ memory: { key: 'input.member', maxItems: 5 } });
  const bundle = { definitions: [definition], budgets: [], alerts: [] };
  await ledger.definitions.publish({ bundle, actor: ANN, ifNew: false });
  const memories = new Memories(
    { store, contents: new Contents(store), clock: { now: Date.now } },
    new Names(),
  );
  async function remember(member) {
    const intent = { definition: 'shop', intent: 'Hi.', id: member, input: { member } };
    const { runId } = await ledger.runs.submit({ intent, actor: ANN });
    const call = { callId: member, judgedArgs: { note: 'A fact.' } };
    await memories.perform(await ledger.runs.folded(runId), 'remember', call);
  }
  await Promise.all(members.map(remember));
  return { notes: ledger.notes, store };
}

test('the pages of a list hold each note once', async () => {
  const members = Array.from({ length: 205 }, (_, index) => `é ${index}`).toSorted();
  const { notes } = await remembering(members);
  const first = await notes.list({ definition: 'shop' });
  const second = await notes.list({ definition: 'shop', cursor: first.nextCursor });
  expect([...first.notes, ...second.notes].map(({ key }) => key)).toEqual(members);
  expect(second.nextCursor).toBeNull();
});

test('a misspelt definition does not read as an empty memory', async () => {
  const { notes } = await remembering([]);
  expect(await notes.list({ definition: 'shop' })).toEqual({ notes: [], nextCursor: null });
  await expect(notes.list({ definition: 'shpo' })).rejects.toMatchObject({ refusal: { code: 'not_found' } });
});

test('the log names who deleted a note', async () => {
  const { notes, store } = await remembering(['cy']);
  const [{ id }] = (await notes.list({ definition: 'shop' })).notes;
  await notes.delete({ definition: 'shop', key: 'cy', id, actor: BOB });
  const [json] = await store.read(memoryStream('shop', 'cy'), 1, 1);
  expect(JSON.parse(json)).toMatchObject({ type: 'note_deleted', id, by: 'bob' });
});
