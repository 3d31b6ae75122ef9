import { expect, test } from 'vitest';
import {
  allow,
  BUSY,
  given,
  HOUR,
  LOST,
  MINUTE,
  modelFails,
  propose,
  reply,
  report,
  review,
  running,
  runOf,
  start,
  START,
  tickAfter,
  wait,
  type Scenario,
} from '../testing/index.ts';
import { announcedTasks, isTask } from './due.ts';
import { awaitedTask } from './tasks.ts';

const wake = (ms: number) => ({ kind: 'wake', at: START + ms });
const kinds = (run: Scenario) => run.due().map(({ kind }) => kind);

test.each([
  ['before the start', [], []],
  ['for a run in line', [start({ thread: 't' })], ['take_turn', 'wake']],
  ['for a new run', [start()], ['plan_requested', 'wake']],
  ['for three proposed calls', [start(), propose('look', 'look', 'pay')], ['check_requested', 'wake']],
  [
    'for two granted calls',
    [start(), propose('look', 'pay'), allow({ call: 0 }), allow()],
    ['execution_requested', 'execution_requested', 'wake'],
  ],
  ['while a call runs', running('pay'), ['wake']],
  ['past its deadline', [...running('pay'), wait(15_000)], ['tick']],
  ['while only a person can settle it', [...running('pay'), report(LOST)], ['wake']],
  ['after the end', [start(), reply()], []],
])('what is due %s', (_, steps, expected) => {
  expect(kinds(given(steps))).toEqual(expected);
});

test('a call goes to the pool of its tool', () => {
  const run = runOf({ tools: { pay: { pool: 'bank' } } }).given(start(), propose('pay'), allow());
  const { callId } = run.call();
  expect(run.due()[0]).toEqual({
    kind: 'execution_requested',
    id: `${callId}-1`,
    pool: 'bank',
    callId,
    tool: 'pay',
    attempt: 1,
  });
});

test('unanswered work is looked at again after 2 seconds, then ever less often, up to 30', () => {
  const looks = [0, 8000, 100_000].map((ms) => given(start(), wait(ms)).due().at(-1));
  expect(looks).toEqual([wake(2000), wake(16_000), wake(130_000)]);
});

test('a run that waits for approval sleeps until that expires', () => {
  expect(given(start(), propose('pay'), review()).due()).toEqual([wake(24 * HOUR)]);
});

test.each([
  ['plan_requested', [start(), modelFails({ retryAfterMs: 1500 })]],
  ['execution_requested', [...running('pay'), report({ ...BUSY, retryAfterMs: 1500 })]],
])('a retry (%s) is due at its time, and does not count as announced before', (kind, steps) => {
  const run = given(steps);
  expect(run.due()).toEqual([wake(1500)]);
  expect(run.given(wait(1500)).due()[0]).toMatchObject({ kind, attempt: 2 });
  expect(announcedTasks(run.state)).toEqual([]);
});

test('a task is awaited until it is answered, and the next round has another id', () => {
  const run = given(start(), propose('pay'));
  const [task] = run.due().filter(isTask);
  expect(announcedTasks(run.state)).toEqual([task]);
  expect(awaitedTask(run.state, task.id)).toEqual(task);
  run.given(allow(), tickAfter(MINUTE));
  expect(kinds(run)).toContain('check_requested');
  expect(awaitedTask(run.state, task.id)).toBeUndefined();
});
