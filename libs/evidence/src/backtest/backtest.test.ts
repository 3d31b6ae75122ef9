import {
  claim,
  HOUR,
  LOST,
  ok,
  person,
  pin,
  REFUSED,
  report,
  Scenario,
  start,
  wait,
  type Sketch,
  type Step,
} from '@belay/core/testing';
import { describe, expect, test } from 'vitest';
import { guard, historyOf, pay, plan, read } from '../testing/runs.ts';
import { backtest } from './backtest.ts';

const MONEY = { name: 'money', limit: '10', per: 'day', timezone: 'UTC' } as const;
const rule = (when: string, outcome = 'review') => ({ when, outcome, reason: when });
const shop = (grant: object = {}, rest: Sketch = {}): Sketch => ({ tools: { pay: { grant } }, ...rest });
const SPENDING = shop({ spend: [{ budget: 'money', amount: 'args.amount' }] });

let made = 0;
function runAt(hours: number, sketch: Sketch, ...steps: (Step | Step[])[]) {
  return new Scenario(pin(sketch), `intent-${made++}`).given(wait(hours * HOUR), start(), ...steps);
}
const pays = (amount: number, outcome = ok()) => [plan(pay(amount)), guard(), claim(), report(outcome)];

/** Each finding as the place of its run in `runs`, and what became of it. */
async function tried(sketches: Sketch | Sketch[], runs: Scenario[], options = {}) {
  const place = ({ runId }) => runs.findIndex(({ state }) => state.summary.runId === runId);
  const [changed, unjudged]: string[][] = [[], []];
  const definitions = [sketches].flat().map((sketch) => pin(sketch).definition);
  const totals = await backtest(
    historyOf(...runs),
    { definitions, budgets: [MONEY], alerts: [] },
    {
      ...options,
      onChanged: (it) => changed.push(`${place(it)} ${it.was} ${it.now}`),
      onUnjudged: (it) => unjudged.push(`${place(it)} ${it.reason}`),
    },
  );
  return { ...totals, changed, unjudged };
}

test('calls are judged at their recorded times, and reviews are counted by the day', async () => {
  const runs = [0, 6, 30, 48].map((hours) => runAt(hours, shop(), pays(1)));
  expect(await tried(shop({ rules: [rule('now.hour >= 18')] }), runs)).toEqual({
    runs: 4,
    calls: 4,
    days: 2,
    reviews: { was: 0, now: 2, morePerDay: 1 },
    changed: ['1 allowed review', '2 allowed review'],
    unjudged: [],
  });
});

test('an approved call is compared by its first verdict', async () => {
  const reviewed = shop({ authority: 'review' });
  const runs = [runAt(0, reviewed, plan(pay(1)), guard(), person('approve'), guard())];
  expect(await tried(reviewed, runs)).toMatchObject({ calls: 1, changed: [] });
  expect(await tried(shop(), runs)).toMatchObject({
    changed: ['0 review allowed'],
    reviews: { morePerDay: -1 },
  });
});

test('a call keeps the arguments that were bound, if the binding goes', async () => {
  const runs = [runAt(0, shop({ bind: { to: "'ann'" } }), pays(1))];
  expect((await tried(shop({ rules: [rule("args.to != 'ann'")] }), runs)).changed).toEqual([]);
});

describe('budgets', () => {
  test('fill up in time order, across runs, and start again in each window', async () => {
    const runs = [2, 0, 1, 24].map((hours) => runAt(hours, shop(), pays(4)));
    expect((await tried(SPENDING, runs)).changed).toEqual(['0 allowed denied']);
  });

  test('are freed by a sure failure, but not before it, and not by an unknown effect', async () => {
    const after = async (...first: Step[]) =>
      (await tried(SPENDING, [runAt(0, shop(), first), runAt(0.001, shop(), pays(8))])).changed;
    expect(await after(...pays(8, REFUSED))).toEqual([]);
    expect(await after(...pays(8, LOST))).toEqual(['1 allowed denied']);
    expect(await after(...pays(8).slice(0, 3), wait(5000), report(REFUSED))).toEqual(['1 allowed denied']);
  });

  test('pay once for a call that was approved', async () => {
    const sketch = shop({ ...SPENDING.tools!.pay.grant, rules: [rule('args.amount > 5')] });
    const approved = runAt(
      0,
      sketch,
      plan(pay(6)),
      guard(),
      person('approve'),
      guard(),
      claim(),
      report(ok()),
    );
    const runs = [approved, runAt(1, sketch, pays(4)), runAt(2, sketch, pays(1))];
    expect((await tried(sketch, runs)).changed).toEqual(['2 allowed denied']);
    expect((await tried(SPENDING, runs)).changed).toEqual(['0 review allowed', '2 allowed denied']);
  });

  test('count runs that are not reported, and calls that cannot be judged', async () => {
    const runs = [runAt(0, { ...SPENDING, name: 'gone' }, pays(8)), runAt(2, SPENDING, pays(8))];
    const only = { runs: 1, calls: 1, changed: ['1 allowed denied'], unjudged: [] };
    expect(await tried(SPENDING, runs, { definition: 'shop' })).toMatchObject(only);
    expect(await tried(SPENDING, runs, { since: runs[1].state.summary.startedAt })).toMatchObject(only);
    expect((await tried(SPENDING, runs)).unjudged).toEqual(['0 the folder has no definition gone']);
  });
});

describe('reads', () => {
  const lookup = (name: string, id: string) => [{ name, tool: 'look', args: { id } }];
  const looked = () =>
    runAt(
      0,
      shop({ lookup: lookup('member', '{{ args.amount }}'), rules: [rule("lookup.member == 'gone'")] }),
      plan(pay(1)),
      guard(),
      read({ id: 1 }, 'banned'),
      guard(),
    );

  test.for([
    ['member', '{{ args.amount }}', { changed: ['0 allowed review'], unjudged: [] }],
    ['renamed', '{{ 1 }}', { changed: ['0 allowed review'], unjudged: [] }],
    [
      'member',
      'other',
      { changed: [], unjudged: ['0 the lookup member was not recorded with these arguments'] },
    ],
  ] as const)('the lookup %s of %s', async ([name, id, expected]) => {
    const sketch = shop({ lookup: lookup(name, id), rules: [rule(`lookup.${name} == 'banned'`)] });
    expect(await tried(sketch, [looked()])).toMatchObject(expected);
  });

  test('a forbidden tool needs no lookup', async () => {
    const sketch = shop({ authority: 'forbidden', lookup: lookup('new', 'other') });
    expect((await tried(sketch, [looked()])).changed).toEqual(['0 allowed denied']);
  });

  test('a call that depends on an unjudged one beside it is not guessed either', async () => {
    const runs = [runAt(0, shop(), plan({ tool: 'upsert', args: {} }, pay(1)), guard())];
    const tools = {
      upsert: { grant: { lookup: lookup('new', 'x'), rules: [rule('lookup.new')] } },
      pay: { grant: { rules: [rule("run.calls.exists(c, c.status == 'denied')")] } },
    };
    expect(await tried({ tools }, runs)).toMatchObject({ changed: [], unjudged: { length: 2 } });
  });

  const source = (name: string, id: string) =>
    ({
      kind: 'tool',
      name,
      tool: 'look',
      args: { id },
      optional: true,
      maxTokens: 99,
      refresh: 'never',
    }) as const;

  test.for([
    ["context.tier == 'gold'", { changed: ['0 allowed review'], unjudged: [] }],
    ["context.renamed == 'gold'", { changed: ['0 allowed review'], unjudged: [] }],
    [
      'has(context.risk)',
      { changed: [], unjudged: ['0 the context source risk was not recorded with these arguments'] },
    ],
    ["'risk' in context", { changed: [], unjudged: { length: 1 } }],
  ] as const)('a rule on %s', async ([when, expected]) => {
    const runs = [runAt(0, shop({}, { context: [source('tier', 'a')] }), read({ id: 'a' }, 'gold'), pays(1))];
    const context = [source('tier', 'a'), source('renamed', 'a'), source('risk', 'b')];
    expect(await tried(shop({ rules: [rule(when)] }, { context }), runs)).toMatchObject(expected);
  });
});
