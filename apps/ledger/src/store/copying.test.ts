import { systemClock as clock } from '@belay/service/clock';
import { UnknownPositionError } from '@belay/store';
import { temporaryStore } from '@belay/store/testing';
import { randomUUID } from 'node:crypto';
import { describe, expect, it } from 'vitest';
import { copyHistory, copyMarksIn, storeToServe } from './copying.ts';

async function markedStore() {
  const { store } = await temporaryStore();
  return { store, marks: copyMarksIn(store, clock) };
}

const write = ({ store }, stream) =>
  store.append(stream, -1, [{ id: randomUUID(), type: 'noted', json: '0' }]);
const copy = (source, target) => copyHistory(source, target, () => {});

describe('copying a history', () => {
  it("takes no position of the source for the target's, where the same number is another record", async () => {
    const [first, second, third] = [await markedStore(), await markedStore(), await markedStore()];
    await write(first, 'run-a');
    await copy(first, second);
    const served = await storeToServe(second.store, clock);
    const { position: after } = await served.readAll({ after: undefined, limit: 9 });
    await write(second, 'run-b');
    expect((await served.readAll({ after, limit: 9 })).records).toMatchObject([{ stream: 'run-b' }]);
    await copy(second, third);
    const reading = (await storeToServe(third.store, clock)).readAll({ after, limit: 9 });
    await expect(reading).rejects.toThrow(UnknownPositionError);
  });

  it('leaves the target unfinished if the source grew meanwhile, and goes on later', async () => {
    const [source, target] = [await markedStore(), await markedStore()];
    await write(source, 'run-a');
    const growing = {
      ...source,
      store: {
        readAll: async (query) => {
          if ((await target.store.read('run-a', 0, 1)).length > 0) await write(source, 'run-b');
          return source.store.readAll(query);
        },
      },
    };
    await expect(copy(growing, target)).rejects.toThrow('The source is in use');
    expect([await source.marks.state(), await target.marks.state()]).toEqual(['whole', 'unfinished']);
    await expect(copy(target, await markedStore())).rejects.toThrow('itself an unfinished copy');
    expect(await copy(source, target)).toEqual({ records: 2, copied: 1 });
    expect([await source.marks.state(), await target.marks.state()]).toEqual(['moved', 'whole']);
  });

  it('revives no store that has itself moved on', async () => {
    const [first, second] = [await markedStore(), await markedStore()];
    await write(first, 'run-a');
    await copy(first, second);
    await copy(second, await markedStore());
    await expect(copy(first, second)).rejects.toThrow('The source was copied to another store');
  });

  it('leaves a store whole that was copied onto itself', async () => {
    const { store, marks } = await markedStore();
    await write({ store }, 'run-a');
    await copy({ store, marks }, { store, marks: copyMarksIn(store, clock) });
    expect(await marks.state()).toBe('whole');
  });
});
