import { hashOf } from '@belay/contracts';
import { budgetDecider, controlDecider, chain } from '@belay/core';
import { verifyStore } from '@belay/evidence';
import { systemClock } from '@belay/service';
import { copyStore } from '@belay/store';
import { temporaryStore } from '@belay/store/testing';
import { describe, expect, test, vi } from 'vitest';
import { Checkpoints } from './checkpoints.ts';
import { Contents } from './contents.ts';
import { Journal } from './journal.ts';
import { appendChained } from './stream-io.ts';

const EVERY = 8;
const [STREAM, CHECKPOINTS] = ['budget-a', 'checkpoint-budget.2-budget-a'];

/** A ledger with nothing in its cache. `eventsRead` counts those of the streams that are no checkpoints. */
function ledgerOn(real, { decider = budgetDecider, every = EVERY } = {}) {
  const seen = { eventsRead: 0, warnings: [], writes: [] };
  const store = {
    append: (...request) => real.append(...request),
    async read(stream, ...range) {
      const texts = await real.read(stream, ...range);
      if (!/^(checkpoint|content)-/.test(stream)) seen.eventsRead += texts.length;
      return texts;
    },
  };
  const log = { store, contents: new Contents(store), clock: systemClock };
  const logger = { warn: (_fields, text) => seen.warnings.push(text) };
  const checkpoints = new Checkpoints(
    log,
    logger,
    { start: (_about, task) => seen.writes.push(task) },
    every,
  );
  const journal = new Journal({ ...log, checkpoints }, decider);
  async function execute(command, stream = STREAM) {
    const { state } = await journal.execute(stream, command);
    await Promise.all(seen.writes);
    return state;
  }
  return Object.assign(seen, { journal, execute });
}

const reserve = (purpose, limit?) => ({
  type: 'reserve',
  reservation: { budget: 'a', key: '', window: 'total', amount: '1', runId: 'run', purpose },
  limit,
});

/** Two events for each call. */
async function spend(ledger, calls: number): Promise<void> {
  for (let call = 0; call < calls; call++) {
    const { holdsMade } = await ledger.execute(reserve('call'));
    await ledger.execute({ type: 'settle', holdId: holdsMade - 1, spent: '1' });
  }
}

async function agedStore(calls = 30, options = {}) {
  const { store } = await temporaryStore();
  await spend(ledgerOn(store, options), calls);
  return store;
}

/** Appends a changed copy of the last checkpoint, chained and hashed as a ledger would. */
async function appendCheckpoint(store, changes): Promise<void> {
  const last = JSON.parse((await store.read(CHECKPOINTS, 0, 1000)).at(-1));
  const { type, fold, source, through, content } = last;
  const chained = chain(
    { type, fold, source, through, content, ...changes },
    { stream: CHECKPOINTS },
    last,
    last.at,
  );
  await appendChained(store, CHECKPOINTS, last.seq, [chained]);
}

const flawsIn = async (store) => (await verifyStore(store, {})).flaws.map(({ what }) => what);

test('a fresh ledger reads as few events of an old stream as of a young one, and decides alike', async () => {
  const reads = [];
  for (const calls of [10, 110]) {
    const ledger = ledgerOn(await agedStore(calls));
    await expect(ledger.execute(reserve('more', `${calls}`))).rejects.toThrow('exhausted');
    expect(await ledger.execute(reserve('more', `${calls + 1}`))).toMatchObject({ holdsMade: calls + 1 });
    reads.push(ledger.eventsRead);
  }
  expect(reads[1]).toBe(reads[0]);
  expect(reads[0]).toBeLessThanOrEqual(2 * EVERY);
});

test.for([
  ['no checkpoints', { every: 1000 }],
  [
    'only checkpoints of another version of the fold',
    {
      decider: {
        ...budgetDecider,
        evolve: (state, event) => ({ ...budgetDecider.evolve(state, event), used: '0' }),
        checkpoint: { ...budgetDecider.checkpoint, fold: 'budget.0' },
      },
    },
  ],
])(
  'a stream with %s is folded from its first event once, and gets one with its next append',
  async ([, earlier]) => {
    const store = await agedStore(30, earlier);
    const [first, second] = [ledgerOn(store), ledgerOn(store)];
    expect((await first.journal.load(STREAM)).state.used).toBe('30');
    expect([first.eventsRead, first.writes]).toEqual([60, []]);
    const state = await first.execute(reserve('more'));
    expect((await second.journal.load(STREAM)).state).toEqual(state);
    expect(second.eventsRead).toBe(EVERY + 1);
    expect(await flawsIn(store)).toEqual([]);
  },
);

describe('a checkpoint that', () => {
  const free = { state: { used: '0', open: [], holdsMade: 0 } };

  test.for([
    ['names an event that the stream lacks', { through: { seq: 500, hash: hashOf({}) }, content: free }],
    ['names another event than the stream holds', { through: { seq: 50, hash: hashOf({}) }, content: free }],
    ['is of another stream', { source: 'budget-b', content: free }],
    ['holds no valid state', { content: { state: { used: 0 } } }],
  ])('%s is passed over, reported by verifying, and replaced', async ([, changes]) => {
    const store = await agedStore();
    await appendCheckpoint(store, changes);
    const [ledger, next] = [ledgerOn(store), ledgerOn(store)];
    expect((await ledger.execute(reserve('more'))).used).toBe('31');
    expect(ledger.warnings).toEqual([expect.stringContaining('A checkpoint is unfit')]);
    expect(await flawsIn(store)).toEqual([expect.stringContaining('checkpoint 7 is unfit')]);
    await next.journal.load(STREAM);
    expect([next.warnings, next.eventsRead]).toEqual([[], EVERY + 1]);
  });

  test('is well made but holds another state than its events lead to is reported by verifying', async () => {
    const store = await agedStore();
    await appendCheckpoint(store, { content: free });
    expect(await flawsIn(store)).toEqual(['checkpoint 7 is not what events 0 to 55 of budget-a lead to']);
  });

  test('cannot be stored fails no command', async () => {
    const { store } = await temporaryStore();
    const append = store.append.bind(store);
    vi.spyOn(store, 'append').mockImplementation((stream, ...rest) =>
      stream === CHECKPOINTS ? Promise.reject(new Error('The disk is full.')) : append(stream, ...rest),
    );
    const { journal, writes } = ledgerOn(store, { every: 1 });
    expect(await journal.execute(STREAM, reserve('call'))).toMatchObject({ changed: true });
    await expect(writes[0]).rejects.toThrow('The disk is full.');
  });
});

test('a copy of the store verifies, and its checkpoints serve', async () => {
  const { store: copy } = await temporaryStore();
  await copyStore(await agedStore(), copy, {
    ignoredStream: 'copy',
    async beforeWriting() {},
    onProgress() {},
  });
  const ledger = ledgerOn(copy);
  expect((await ledger.journal.load(STREAM)).state.used).toBe('30');
  expect([await flawsIn(copy), ledger.eventsRead]).toEqual([[], EVERY + 5]);
});

test('a state too large for an event is kept by reference, and ever less often as it grows', async () => {
  const { store } = await temporaryStore();
  const [writer, reader] = [0, 1].map(() => ledgerOn(store, { decider: controlDecider }));
  const execute = (command) => writer.execute({ by: 'ann', ...command }, 'control');
  await execute({ type: 'place_halt', halt: {} });
  const scopes = ['s'.repeat(200), 't'.repeat(200), 'u'.repeat(200)];
  for (let key = 0; key < 500; key += 20) {
    const grants = Array.from({ length: 20 }, (_, index) => ({ name: `key ${key + index}`, scopes }));
    await Promise.all(grants.map((grant) => execute({ type: 'create_key', grant, keyHash: hashOf(grant) })));
  }
  const taken = (await store.read('checkpoint-control.4-control', 0, 1000)).map((json) => JSON.parse(json));
  expect(taken.at(-1).refs).toHaveProperty('content');
  expect(taken.length).toBeLessThan(20);
  expect((await reader.journal.load('control')).state).toEqual((await writer.journal.load('control')).state);
  expect(reader.eventsRead).toBeLessThan(150);
  expect((await reader.execute({ type: 'lift_halt', haltId: 'halt_1', by: 'ann' }, 'control')).halts).toEqual(
    [],
  );
  expect(await flawsIn(store)).toEqual([]);
});
