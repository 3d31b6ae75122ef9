import { describe, expect, it } from 'vitest';
import { describeAwaited } from './awaited.ts';
import { receive } from './progress.ts';
import { axisOf, spansOf } from './spans.ts';
import { stepsOf, tellStory } from './story.ts';

/** One event each second. */
const log = (...bodies) =>
  bodies.map((body, seq) => ({ ...body, seq, at: new Date(seq * 1000).toISOString() }));
const pay = { callId: 'c1', tool: 'pay' };
const events = log(
  { type: 'run_started' },
  { type: 'model_selected', model: 'small' },
  { type: 'reasoning', step: 1, text: 'Paying.', durationMs: 500, calls: [{ ...pay, args: { amount: 9 } }] },
  { type: 'tool_read', ...pay, tool: 'balance', name: 'account', args: { of: 'ann' }, ok: true },
  {
    type: 'approval_requested',
    ...pay,
    approvalId: 'a1',
    kind: 'review',
    reason: 'large',
    args: { amount: 9 },
  },
  { type: 'run_waiting', waitingFor: 'approval' },
  { type: 'approval_decided', callId: 'c1', decision: 'approve', by: 'bob', args: { amount: 5 } },
  { type: 'tool_called', ...pay, args: { amount: 5 } },
  { type: 'tool_result', ...pay, ok: false, error: 'timed out' },
  { type: 'cost', step: 1, tokens: 15, usd: 0.5 },
  { type: 'run_ended', status: 'stopped' },
  { type: 'tool_result', ...pay, ok: true, late: true },
);

describe('a story', () => {
  it('goes on past the end of its run while a call is pending, and links the turn for its result', () => {
    const all = log(
      { type: 'run_ended', status: 'completed', pending: [pay] },
      { type: 'pending_closed', ...pay, resultRunId: 'next', last: true },
    );

    expect(tellStory(all.slice(0, 1)).isOver).toBeUndefined();
    expect(tellStory(all)).toMatchObject({
      isOver: true,
      entries: [{ kind: 'end' }, { notes: [{ runId: 'next' }] }],
    });
  });

  it('gathers what happened to a call, and keeps a late answer from replacing the real one', () => {
    const story = tellStory(events);

    expect(story).toMatchObject({ status: 'stopped', tokens: 15, usd: 0.5 });
    expect(story.entries).toMatchObject([
      { kind: 'step', model: 'small', cost: { tokens: 15 } },
      { kind: 'call', tool: 'pay', args: { amount: 5 }, result: { ok: false }, approval: undefined },
      { kind: 'end' },
      { kind: 'call', tool: 'pay', continued: true, notes: [{ text: 'A late answer came' }] },
    ]);
    expect(story.entries[1].notes.map(({ text }) => text)).toEqual([
      'Read account from balance',
      'Sent to review: large',
      'Approved with an edit by bob',
    ]);
    expect(story.entries[3].result).toBeUndefined();
  });

  it("does not take a lookup's arguments for the call's", () => {
    expect(tellStory(events.slice(0, 4)).entries[1].args).toEqual({ amount: 9 });
  });

  it('says what a run waits for, and what led to it', () => {
    const story = tellStory(events.slice(0, 6));

    expect(story).toMatchObject({ status: 'waiting', entries: [{}, { approval: { approvalId: 'a1' } }] });
    expect(describeAwaited(story)).toBe('Waiting for a person to review pay');
  });

  it.each([
    [
      'approval',
      [{ type: 'approval_requested', ...pay, kind: 'confirm' }],
      'for the customer to confirm pay',
    ],
    [
      'approval',
      [{ type: 'approval_requested', ...pay, kind: 'uncertain' }],
      'for a person to say whether pay acted',
    ],
    [
      'approval',
      [{ type: 'child_waiting', ...pay, waitingFor: 'approval' }],
      'for the child run of pay, which waits for a person',
    ],
    ['halt', [{ type: 'approval_requested', ...pay, kind: 'review' }], 'for the halt to be lifted'],
    ['time', [], 'for a set time'],
  ])('words a wait for %s after %j', (waitingFor, before, text) => {
    expect(describeAwaited(tellStory(log(...before, { type: 'run_waiting', waitingFor })))).toBe(
      `Waiting ${text}`,
    );
  });

  it('tells what a call did after a halt below that halt, and offers its approval once', () => {
    const halted = [...events.slice(0, 5), { type: 'run_parked', reason: 'bob' }, { type: 'run_unparked' }];
    const voted = tellStory(log(...halted, { type: 'approval_voted', callId: 'c1', by: 'cy' }));
    const { entries } = tellStory(log(...halted, ...events.slice(6, 9)));

    expect(voted.entries.map(({ approval }) => approval?.approvalId).filter(Boolean)).toEqual(['a1']);
    expect(entries.slice(1)).toMatchObject([
      { kind: 'call', continued: false, args: { amount: 9 }, approval: undefined },
      { text: 'Halted: bob' },
      { text: 'The halt was lifted' },
      { kind: 'call', continued: true, tool: 'pay', args: { amount: 5 }, result: { ok: false } },
    ]);
    expect(entries[1].result).toBeUndefined();
  });

  it('gives each failed model call its own cost and time, and starts the step at the first', () => {
    const failed = { type: 'model_failed', step: 1, model: 'big' };
    const all = log(
      { ...failed, attempt: 1, answerId: 'a' },
      { ...failed, attempt: 2, answerId: 'b', durationMs: 700 },
      { type: 'cost', step: 1, tokens: 4, usd: 1, wasted: 'b' },
      { type: 'cost', step: 1, tokens: 9, usd: 1, wasted: 'other' },
    );
    const story = tellStory(all);

    expect(story.entries.map(({ model, cost }) => [model, cost?.tokens])).toEqual([
      ['big', undefined],
      ['big', 4],
    ]);
    expect(stepsOf(story).get(1).event.attempt).toBe(1);
    expect(spansOf(all, 0).spans).toEqual([
      { kind: 'failure', label: 'Step 1, failed', from: 300, to: 1000 },
    ]);
  });

  it('has no total cost once a price is unknown', () => {
    expect(
      tellStory(
        log({ type: 'cost', step: 1, tokens: 1, usd: null }, { type: 'cost', step: 1, tokens: 1, usd: 2 }),
      ).usd,
    ).toBeNull();
  });
});

describe('a waterfall', () => {
  it('has a span for the model, the wait and the tool, and ends with the run', () => {
    expect(spansOf(events, 99_000)).toMatchObject({
      total: 10_000,
      spans: [
        { kind: 'model', from: 1500, to: 2000 },
        { kind: 'wait', from: 4000, to: 6000 },
        { kind: 'tool', from: 7000, to: 8000 },
      ],
    });
  });

  it('shortens a long wait, and leaves a run without one to scale', () => {
    const { place, shortened } = axisOf(events.slice(0, 6), 99_000);

    expect(shortened).toBe(true);
    expect([2500, 5000, 99_000].map((ms) => place(ms).toFixed(2))).toEqual(['0.40', '0.80', '1.00']);
    expect(axisOf(events.slice(0, 3), 2000).place(500)).toBe(0.25);
  });

  it('lets an open span last until now', () => {
    expect(spansOf(events.slice(0, 6), 99_000).spans.at(-1)).toMatchObject({ kind: 'wait', to: 99_000 });
  });
});

describe('live text', () => {
  const piece = (offset, text, attempt = 1) => ({ type: 'text', step: 1, attempt, offset, text });
  const after = (...frames) => frames.reduce(receive, { events: events.slice(0, 2) });

  it('drops a repeat, marks a gap, and starts over with a new attempt', () => {
    expect(after(piece(0, 'ab'), piece(0, 'ab'), piece(2, 'c'), piece(9, 'z')).live.text).toBe('abc…z');
    expect(after(piece(0, 'ab'), piece(0, 'x', 2)).live.text).toBe('x');
  });

  it("gives way to the step's event, which is taken once", () => {
    expect(after(piece(0, 'ab'), events[2], events[2])).toEqual({ events: events.slice(0, 3) });
  });
});
