import { LIMITS } from '@belay/contracts';
import { expect, test } from 'vitest';
import { signalFor } from './run/waits.ts';
import { signalsDecider } from './signals.ts';

const WEEK = LIMITS.signalMs;
const join = (callId, until = 2 * WEEK) => ({ type: 'join', runId: 'r', callId, definition: 'shop', until });
const receive = (id) => ({ type: 'receive', id, data: null, by: 'ann' });

function stream(state = signalsDecider.initialState) {
  let seq = 0;
  return {
    at(now, command) {
      const decided = signalsDecider.decide(state, command, now);
      for (const body of Array.isArray(decided) ? decided : [])
        state = signalsDecider.evolve(state, { ...body, seq: seq++, at: new Date(now).toISOString() });
      return decided;
    },
    answering: (since, until) =>
      signalFor(
        { summary: { definition: 'shop' }, signalIds: [] },
        { call: { callId: 'a' }, since, until },
        state,
      )?.signal.id,
  };
}

test('a signal answers a wait that begins within seven days, and no later one', () => {
  const signals = stream();
  signals.at(0, receive('one'));

  expect([WEEK, WEEK + 1].map((since) => signals.answering(since, Infinity))).toEqual(['one', undefined]);
});

test('a signal that comes at the time-out is late, even if the run has not been looked at yet', () => {
  const signals = stream();
  signals.at(0, join('a', 100));

  expect(signals.at(100, receive('one'))).toMatchObject([{ calls: 0 }]);
  expect(signals.answering(0, 100)).toBeUndefined();
});

test('a call is still owed its signal after an outage that outlasts both', () => {
  const signals = stream();
  signals.at(0, join('a', 100));
  signals.at(99, receive('one'));
  signals.at(3 * WEEK, receive('two'));

  expect(signals.answering(0, 100)).toBe('one');
});

test('the stream stays open until the last call that is owed a signal has left', () => {
  const signals = stream();
  for (const command of [join('a'), join('b'), receive('one'), join('c')]) signals.at(0, command);

  expect(['a', 'b'].flatMap((it) => signals.at(1, { type: 'leave', callIds: [it] }))).toEqual([
    { type: 'waiters_left', callIds: ['a'] },
    { type: 'waiters_left', callIds: ['b'], last: true },
  ]);
});

test('signals and waiting calls beyond the limits are refused, until earlier ones have lapsed', () => {
  const full = () =>
    stream({
      signals: Array.from({ length: LIMITS.signalsOfKey }, (_, seq) => ({ id: `${seq}`, seq, at: 0 })),
      waiters: Array.from({ length: LIMITS.waitersOfKey }, (_, n) => join(`${n}`, WEEK + 1)),
    });

  for (const command of [receive('one'), join('a')]) {
    expect(full().at(WEEK, command)).toMatchObject({ code: 'unprocessable' });
    expect(full().at(WEEK + 1, command)).toHaveLength(1);
  }
});
