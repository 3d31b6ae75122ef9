import { envelope, eventBody, refuse, storedEvent } from '@belay/contracts';
import type { Decider } from '@belay/core';
import { systemClock } from '@belay/service';
import { StoreUnavailableError, type EventStore } from '@belay/store';
import { temporaryStore } from '@belay/store/testing';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { Contents } from './contents.ts';
import { Journal } from './journal.ts';

const schema = storedEvent(eventBody('noted', { text: z.string() }), envelope);
type Noted = z.infer<typeof schema>;

/** A command is its own decision, so that each test can bring one. */
type Command = (notes: string[]) => ReturnType<Decider<string[], never, Noted>['decide']>;
const decider: Decider<string[], Command, Noted> = {
  schema,
  initialState: [],
  evolve: (notes, { text }) => [...notes, text],
  decide: (notes, command) => command(notes),
};

/** A ledger's view of streams of notes. `commits` counts the notes after each append that it made. */
function journalOn(store: EventStore, now = () => 1000) {
  const contents = new Contents(store);
  const commits: number[] = [];
  const journal = new Journal({ store, contents, clock: { ...systemClock, now } }, decider, {
    onCommit: ({ after }) => void commits.push(after.state.length),
  });
  return { journal, commits, execute: (command: Command) => journal.execute('notes', command) };
}

/** Safe to repeat, and refused once there are `most` notes. */
function note(text: string, most = Infinity): Command {
  return (notes) => {
    if (notes.includes(text)) return [];
    return notes.length < most ? [{ type: 'noted', text }] : refuse('forbidden', 'It is full.');
  };
}

const needs =
  (text: string): Command =>
  (notes) =>
    notes.includes(text)
      ? [{ type: 'noted', text: `after ${text}` }]
      : refuse('not_found', 'It is not there.');

const stored = async (store: EventStore): Promise<Noted[]> =>
  (await store.read('notes', 0, 1000)).map((json) => JSON.parse(json));
const texts = async (store: EventStore) => (await stored(store)).map(({ text }) => text);
const statuses = async (all: Promise<unknown>[]) =>
  (await Promise.allSettled(all)).map(({ status }) => status);

/** The next `times` appends reach the disk, but their answers are lost. */
function loseAnswers(store: EventStore, times: number) {
  const append = store.append.bind(store);
  return vi.spyOn(store, 'append').mockImplementation(async (...request) => {
    const verdict = await append(...request);
    if (times-- > 0) throw new StoreUnavailableError('The connection was lost.');
    return verdict;
  });
}

describe('two ledgers', () => {
  test('racing for one stream make one unbroken chain, and never pass a limit', async () => {
    const { store, reopen } = await temporaryStore();
    const ledgers = [journalOn(store), journalOn(await reopen())];
    const outcomes: string[] = [];
    for (let round = 0; round < 8; round++) {
      outcomes.push(
        ...(await statuses([0, 1, 2, 3].map((n) => ledgers[n % 2].execute(note(`${round}-${n}`, 21))))),
      );
    }
    const events = await stored(store);
    expect(outcomes.filter((status) => status === 'fulfilled')).toHaveLength(21);
    expect(new Set(await texts(store)).size).toBe(21);
    expect(events.map(({ seq, prev }) => [seq, prev])).toEqual(
      events.map((_, seq) => [seq, events[seq - 1]?.hash ?? null]),
    );
  });

  test('refuse, or find nothing to do, only after reading the tail', async () => {
    const { store } = await temporaryStore();
    const [behind, ahead] = [journalOn(store), journalOn(store)];
    await behind.execute(note('a'));
    await ahead.execute(note('b'));
    expect(await behind.execute(needs('b'))).toEqual({ state: ['a', 'b', 'after b'], changed: true });
    expect(await ahead.execute(note('a'))).toEqual({ state: ['a', 'b', 'after b'], changed: false });
    await expect(behind.execute(needs('c'))).rejects.toMatchObject({ refusal: { code: 'not_found' } });
  });

  test('never write a time earlier than the last, whatever their clocks say', async () => {
    const { store } = await temporaryStore();
    await journalOn(store, () => 9000).execute(note('a'));
    await journalOn(store, () => 1000).execute(note('b'));
    expect((await stored(store)).map(({ at }) => Date.parse(at))).toEqual([9000, 9000]);
  });
});

describe('an append that commits and then fails', () => {
  test('is sent again as the very same batch, and counts once', async () => {
    const { store } = await temporaryStore();
    let now = 0;
    const { execute, commits } = journalOn(store, () => now++);
    const append = loseAnswers(store, 1);
    expect(await execute(note('a'))).toEqual({ state: ['a'], changed: true });
    expect(append.mock.calls).toEqual([append.mock.calls[0], append.mock.calls[0]]);
    expect([await texts(store), commits]).toEqual([['a'], [1]]);
  });

  test('every time is refused as retryable, and the retry finds it done', async () => {
    const { store } = await temporaryStore();
    let now = 0;
    const { execute } = journalOn(store, () => now++);
    await execute(note('a'));
    loseAnswers(store, 3);
    await expect(execute(note('b'))).rejects.toMatchObject({
      refusal: { code: 'unavailable', retryable: true },
    });
    expect(await execute(note('b'))).toEqual({ state: ['a', 'b'], changed: false });
  });
});

describe('commands that gather during an append', () => {
  test('share the next one, in order, each answered with its own state', async () => {
    const { store } = await temporaryStore();
    const { execute, commits } = journalOn(store);
    const answers = await Promise.all(['a', 'b', 'c', 'd'].map((text) => execute(note(text))));
    expect(answers.map(({ state }) => state.join(''))).toEqual(['a', 'ab', 'abc', 'abcd']);
    expect(commits).toEqual([1, 4]);
  });

  test('do not suffer from one that is refused, throws, or makes an event that could not be read back', async () => {
    const { store } = await temporaryStore();
    const { execute } = journalOn(store);
    const throws = () => {
      throw new Error('A bug.');
    };
    const unreadable = () => ({
      events: [
        { type: 'noted', text: 'half' },
        { type: 'noted', text: 7 },
      ],
    });
    const outcomes = await statuses(
      [note('a'), note('b'), needs('z'), throws, unreadable, note('c')].map(execute),
    );
    expect(outcomes).toEqual(['fulfilled', 'fulfilled', 'rejected', 'rejected', 'rejected', 'fulfilled']);
    expect(await texts(store)).toEqual(['a', 'b', 'c']);
  });

  test('are split into several if they are large', async () => {
    const { store } = await temporaryStore();
    const { execute, commits } = journalOn(store);
    await Promise.all(['a', 'b', 'c', 'd', 'e'].map((letter) => execute(note(letter.repeat(100_000)))));
    expect(commits).toEqual([1, 3, 5]);
  });
});

test('a fresh ledger folds what the writer had, over several pages and with text kept by reference', async () => {
  const { store } = await temporaryStore();
  const { execute } = journalOn(store);
  const large = `a${'😀"'.repeat(60_000)}`;
  await Promise.all(
    [large, 'half \ud83d', ...Array.from({ length: 300 }, (_, n) => `${n}`)].map((text) =>
      execute(note(text)),
    ),
  );
  const { state } = await execute(note('last'));
  expect(state.slice(0, 2)).toEqual([large, 'half \ufffd']);
  expect((await journalOn(store).journal.load('notes')).state).toEqual(state);
});
