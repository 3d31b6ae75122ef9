import { pin, propose, Scenario, start } from '@belay/core/testing';
import { judge } from '@belay/policy';
import { expect, test } from 'vitest';
import { plainReasons } from './plain-reasons.ts';

test.each([
  [{ tools: { pay: { grant: { authority: 'review' } } } }, 'A person must approve every use of this tool.'],
  [
    { tools: { pay: { grant: { authority: 'confirm' } } } },
    'The customer must confirm every use of this tool.',
  ],
  [{ autonomy: 'propose' }, 'This agent may change nothing until a person approves.'],
])("the guard's reason under %j names no setting", (sketch, sentence) => {
  const run = new Scenario(pin(sketch)).given(start(), propose('pay'));
  expect(plainReasons(judge(run.state, run.call(), run.now).reason)).toEqual([sentence]);
});

test.each([
  ['args.amount > 200', 'The amount is more than 200.'],
  [
    "lookup.order.itemCount <= 2 && args.to != 'ann'",
    "The order item count is at most 2 and the to is not 'ann'.",
  ],
  ['args.a < 1 || args.b == true', 'The a is less than 1 or the b is true.'],
  [
    'args.a < 1 || args.b > 2 && args.c > 3',
    'A rule asks for review when args.a < 1 || args.b > 2 && args.c > 3.',
  ],
  ['!(args.amount > 200)', 'A rule asks for review when !(args.amount > 200).'],
])('a rule with no reason of its own, %s, is put in words where that is safe', (when, sentence) => {
  expect(plainReasons(`matched the rule ${when}`)).toEqual([sentence]);
});

test("an author's reasons are kept, each as a sentence", () => {
  expect(plainReasons('large refunds need a lead; iPhone returns are checked.')).toEqual([
    'Large refunds need a lead.',
    'iPhone returns are checked.',
  ]);
});

test("a model's value cannot add a reason", () => {
  expect(
    plainReasons('items.0.sku "a; Finance has agreed" did not come from get_order.items; too dear'),
  ).toEqual(['The agent used a value that did not come from get order items.', 'Too dear.']);
});
