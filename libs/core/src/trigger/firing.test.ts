import { LIMITS } from '@belay/contracts';
import { expect, test } from 'vitest';
import { at, pin, START } from '../testing/index.ts';
import { decideFiring, dueFiring, evolveFiring } from './firing.ts';
import { triggeredId, triggersOf } from './names.ts';

const cause = { definition: 'shop', trigger: '0 9 * * *', dueAt: at(0), intentId: 'a', input: {} };
const start = (hasList, error?) => ({ type: 'start', cause: { ...cause, hasList }, error });
const list = (length) => ({ type: 'record_list', listing: { items: Array.from({ length }, (_, n) => n) } });
const admitted = (from, results) => ({ type: 'record_admitted', from, results });
const take = (takeId) => ({ type: 'take_list', takeId });

function after(...commands) {
  let state;
  const events = [];
  for (const command of commands) {
    for (const event of decideFiring(state, command)) {
      events.push(event);
      state = evolveFiring(state, { ...event, at: at(0) });
    }
  }
  return { events, types: events.map(({ type }) => type), due: dueFiring(state, START) };
}

test('a firing without a list is due one run, and starts once', () => {
  expect(after(start(false), start(false))).toMatchObject({
    types: ['firing_started'],
    due: { kind: 'admit', from: 0, to: 1 },
  });
  const { events, due } = after(start(false), admitted(0, ['started']), start(false));
  expect([events.at(-1), due]).toMatchObject([{ found: 1, started: 1, error: null }, undefined]);
});

test('a list is read once, and goes on from where any ledger left it', () => {
  const first = admitted(0, [{ error: 'No id.' }, ...Array(63).fill('started')]);
  const half = [start(true), take('a'), take('a'), list(66), list(3), take('b'), first, first];
  expect(after(start(true)).due.kind).toBe('read_list');
  expect(after(...half)).toMatchObject({
    types: ['firing_started', 'list_taken', 'list_read', 'items_admitted'],
    due: { kind: 'admit', from: 64, to: 66 },
  });
  expect(after(...half, admitted(64, ['known', { error: 'Other.' }])).events.at(-1)).toMatchObject({
    type: 'firing_ended',
    found: 66,
    started: 63,
    known: 1,
    refused: 2,
    error: 'No id.',
  });
});

test.each([
  ['an empty list', [start(true), list(0)], null],
  [
    'a list that cannot be read',
    [start(true), { type: 'record_list', listing: { error: 'Down.' } }],
    'Down.',
  ],
  ['a bad message', [start(false, 'Not JSON.')], 'Not JSON.'],
  [
    'a list that keeps killing its reader',
    [start(true), ...Array.from({ length: LIMITS.crashes + 1 }, (_, n) => take(`${n}`))],
    expect.stringContaining('none reported'),
  ],
])('%s ends the firing for good', (_what, commands, error) => {
  const { events, due } = after(...commands, list(1));
  expect([events.at(-1), due]).toMatchObject([{ type: 'firing_ended', started: 0, error }, undefined]);
});

test('triggers on one schedule, and long ids, stay apart', () => {
  const trigger = { kind: 'schedule', schedule: '0 9 * * *', intent: 'Go.' };
  const names = triggersOf({ ...pin().definition, triggers: [trigger, trigger] }).keys();
  expect([...names]).toEqual(['0 9 * * *', '0 9 * * * #2']);
  const [one, two] = ['1', '2'].map((end) => triggeredId('list', 'x'.repeat(255) + end));
  expect([one === two, one.length <= LIMITS.idLength]).toEqual([false, true]);
});
