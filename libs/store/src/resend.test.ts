import { describe, expect, it } from 'vitest';
import { copyStore } from './copy.ts';
import { StoreUnavailableError } from './event-store.ts';
import { appendWithResends } from './resend.ts';
import { record } from './testing/records.ts';
import { temporaryStore } from './testing/temporary-store.ts';

const timeOut = () => Promise.reject(new StoreUnavailableError('It timed out.'));
const conflict = async () => 'conflict';

/** Meets each append with the next of `answers`, and is the store itself after that. */
function scripted(store, answers) {
  return {
    append: (...call) => (answers.shift() ?? store.append.bind(store))(...call),
    read: (...call) => store.read(...call),
    readAll: (query) => store.readAll(query),
  };
}

describe('a conflict that answers a resend', () => {
  const batch = [record(0), record(1)];

  it('counts as appended if the original has been stored since', async () => {
    const { store } = await temporaryStore();
    const overtaken = (...call) => store.append(...call).then(conflict);
    expect(await appendWithResends(scripted(store, [timeOut, overtaken]), 'run-a', -1, batch)).toBe(
      'appended',
    );
  });

  it('settles nothing while the stream shows no winner', async () => {
    const { store } = await temporaryStore();
    const undecided = appendWithResends(scripted(store, [timeOut, conflict, conflict]), 'run-a', -1, batch);
    await expect(undecided).rejects.toThrow(StoreUnavailableError);
    expect(await appendWithResends(scripted(store, [timeOut, conflict]), 'run-a', -1, batch)).toBe(
      'appended',
    );
  });

  it('stands if another append won', async () => {
    const { store } = await temporaryStore();
    await store.append('run-a', -1, [batch[0], record('other')]);
    expect(await appendWithResends(scripted(store, [timeOut]), 'run-a', -1, batch)).toBe('conflict');
  });

  it("does not end a copy that overtakes a killed one's last append", async () => {
    const [{ store: source }, { store: target }] = [await temporaryStore(), await temporaryStore()];
    await source.append('run-a', -1, batch);
    const options = { ignoredStream: 'copy', beforeWriting: async () => {}, onProgress() {} };
    expect(await copyStore(source, scripted(target, [conflict]), options)).toEqual({ records: 2, copied: 2 });
  });
});
