import { join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { startKurrentDouble } from '../../../test/support/kurrent-double/index.ts';
import { copyStore, DifferentHistoryError, openKurrentStore, openSqliteStore } from './index.ts';
import { temporaryFolder } from './testing/folder.ts';
import { readFeed, record } from './testing/records.ts';
import { temporaryStore } from './testing/temporary-store.ts';

async function setUp() {
  const source = await openSqliteStore(join(temporaryFolder(), 'events.db'));
  const double = await startKurrentDouble();
  onTestFinished(() => Promise.all([source.close(), double.stop()]));
  await source.append('run-a', -1, [record(0), { ...record(1), json: '[ 1.0 ]' }]);
  await source.append('run-b', -1, [record(2)]);
  await source.append('run-a', 1, [record(3)]);
  const beforeWriting = vi.fn(async () => {});
  async function openTarget(prefix = 'target') {
    const target = await openKurrentStore(`${double.url}&streamPrefix=${prefix}.`);
    onTestFinished(() => target.close());
    return target;
  }
  const copy = (target, onProgress = () => {}) =>
    copyStore(source, target, { ignoredStream: 'copy', beforeWriting, onProgress });
  return { source, double, openTarget, copy, beforeWriting, history: (await readFeed(source)).records };
}

describe('copying a store into the KurrentDB double', () => {
  it('resumes after any append, with the same ids, text and order', async () => {
    const { double, openTarget, copy, history } = await setUp();
    for (const [lastAppend, copied] of [2, 1, 0].entries()) {
      const target = await openTarget(`cut${lastAppend}`);
      let appends = 0;
      double.faultOf = () => (appends++ < lastAppend ? undefined : 'timeout');
      await expect(copy(target)).rejects.toThrow('timed out');
      double.faultOf = () => undefined;
      expect(await copy(target)).toEqual({ records: 4, copied });
      expect((await readFeed(target)).records).toEqual(history);
    }
  });

  it('copies what a truncated stream has kept, wherever it is cut short, and back again', async () => {
    const { source, double, openTarget, copy } = await setUp();
    await source.truncate('run-a', 1);
    const kept = (await readFeed(source)).records;
    for (const lastAppend of [0, 1, 2, 3, 4]) {
      const target = await openTarget(`cut${lastAppend}`);
      let appends = 0;
      double.faultOf = () => (appends++ < lastAppend ? undefined : 'timeout');
      await expect(copy(target)).rejects.toThrow('timed out');
      double.faultOf = () => undefined;
      expect(await copy(target)).toMatchObject({ records: 3 });
      expect(await target.read('run-a', 0, 9)).toEqual(['[ 1.0 ]', '3']);
    }
    const [there, { store: back }] = [await openTarget('cut0'), await temporaryStore()];
    await there.truncate('run-a', 2);
    await copyStore(there, back, { ignoredStream: 'copy', beforeWriting: async () => {}, onProgress() {} });
    expect((await readFeed(back)).records).toEqual(kept.slice(1));
  });

  it('splits a long stretch of one stream into appends that the server takes', async () => {
    const { source, openTarget, copy } = await setUp();
    await source.append(
      'content-a',
      -1,
      Array.from({ length: 6 }, () => record('漢'.repeat(80_000))),
    );
    expect(await copy(await openTarget())).toEqual({ records: 10, copied: 10 });
  });

  it('writes nothing to a target that holds another history', async () => {
    const { openTarget, copy, beforeWriting, history } = await setUp();
    const [first, second, third] = history;
    const others = {
      id: [{ ...first, id: record(0).id }],
      text: [first, { ...second, json: '[1]' }],
      order: [first, third, second],
      longer: [...history, { ...record(4), stream: 'run-b', revision: 1 }],
    };
    for (const [name, held] of Object.entries(others)) {
      const target = await openTarget(name);
      for (const each of held) await target.append(each.stream, each.revision - 1, [each]);
      await expect(copy(target)).rejects.toThrow(DifferentHistoryError);
      expect((await readFeed(target)).records).toEqual(held);
    }
    expect(beforeWriting).not.toHaveBeenCalled();
  });

  it('fails if the target does not give back all that it took', async () => {
    const { double, openTarget, copy, history } = await setUp();
    const loseTheLast = () => double.log.scavenge(({ id }) => id === history.at(-1).id);
    await expect(copy(await openTarget(), loseTheLast)).rejects.toThrow('gives back only 3 of 4 events');
  });
});
