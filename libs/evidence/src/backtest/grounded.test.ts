import { claim, command, ok, pin, report, Scenario, source, start, type Sketch } from '@belay/core/testing';
import { expect, test } from 'vitest';
import { Replayer } from '../replay/replayer.ts';
import { forge, guard, historyOf, plan } from '../testing/runs.ts';
import { backtest } from './backtest.ts';

const LOOK = { kind: 'tool', name: 'look' };
const grounded = (...from) => ({ grounded: [{ arg: 'to', from, otherwise: 'review' }] });
const WARY = { rules: [{ when: 'thread.tainted', outcome: 'review', reason: 'tainted' }] };
const MEMORY = { memory: { key: 'input.id', maxItems: 5 } };

function shop(grant = {}, untrusted?, rest: Sketch = {}): Sketch {
  return { tools: { look: { effect: 'read', untrusted }, pay: { grant } }, ...rest };
}

const looks = [
  plan({ tool: 'look', args: {} }),
  guard(),
  claim(),
  report(ok({ card: 'C-1', review: 'EVIL' })),
];
const pays = (to: string) => [plan({ tool: 'pay', args: { to } }), guard()];
const loads = (fields = {}) =>
  command({ type: 'load_memory', notes: [{ id: 'n', text: 'Hi', at: '', ...fields }] });
const recorded = (sketch: Sketch, ...steps) => new Scenario(pin(sketch)).given(start(), ...steps);

async function findings(sketch: Sketch, run: Scenario) {
  const found: string[] = [];
  await backtest(
    historyOf(run),
    { definitions: [pin(sketch).definition], budgets: [], alerts: [] },
    { onChanged: ({ now }) => found.push(now), onUnjudged: ({ reason }) => found.push(reason) },
  );
  return found;
}

test.each([
  ['a card that was read', 'C-1', shop(grounded(LOOK), ['review']), []],
  ['a card that was made up', 'C-2', shop(grounded(LOOK)), ['review']],
  ['a payee in what is now untrusted', 'EVIL', shop(grounded(LOOK), ['review']), ['review']],
  ['any call after what is now untrusted', 'C-1', shop(WARY, ['review']), ['review']],
  ['any call where nothing is untrusted', 'C-1', shop(WARY), []],
])('a log without these fields is judged by them: %s', async (_what, to, sketch, found) => {
  expect(await findings(sketch, recorded(shop(), looks, pays(to)))).toEqual(found);
});

test('context that was never loaded leaves only a value with no other source unjudged', async () => {
  const sketch = shop(grounded(LOOK, { kind: 'context', name: 'profile' }), undefined, {
    context: [source('profile')],
  });

  expect(await findings(sketch, recorded(shop(), looks, pays('C-1')))).toEqual([]);
  expect(await findings(sketch, recorded(shop(), looks, pays('C-2')))).toEqual([
    expect.stringContaining('profile was not recorded'),
  ]);
});

test.each([
  [
    'from before the mark leaves the call unjudged',
    undefined,
    {},
    [expect.stringContaining('notes were tainted')],
  ],
  ['that is clean under the same mark changes nothing', true, {}, []],
  ['that is tainted stays so', true, { tainted: true }, ['review']],
])('a note %s', async (_what, untrusted, note, found) => {
  const run = recorded(shop({}, untrusted, MEMORY), loads(note), pays('C-1'));
  expect(await findings(shop(WARY, true, MEMORY), run)).toEqual(found);
});

test('a replay finds a source that was forged', async () => {
  const run = recorded(shop(grounded({ kind: 'user' })), pays('C-2'));
  const { runId } = run.state.summary;
  expect((await new Replayer(historyOf(run)).replay(runId)).difference).toBeNull();

  forge(run, 'permission_check', {
    sources: [{ arg: 'to', value: 'C-2', source: { from: 'user', runId, seq: 1 } }],
  });

  expect((await new Replayer(historyOf(run)).replay(runId)).difference?.message).toContain('in its sources');
});
