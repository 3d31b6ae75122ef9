import { expect, test } from 'vitest';
import { evaluate } from './evaluate.ts';
import { GrowingList } from './growing-list.ts';
import { toCel } from './values.ts';

const LONG = '1790000000000000123';
const IDS = ['a', 'b', 7, 8, '7', LONG, null, { a: 1 }, undefined];
const outcome = (source, scope) => {
  try {
    return evaluate(source, scope);
  } catch {
    return 'error';
  }
};

test.each([
  "exists(c, c.tool == 'pay' && c.args.id == args.id)",
  "exists(c, args.id == c.args.id && 'pay' == c.tool)",
  "exists(c, c.tool == 'look' || c.args.id == args.id)",
  "exists(c, !(c.tool == 'pay' && c.args.id == args.id))",
  'exists(c, c.args.?id == args.id)',
  "exists(args, args.tool == 'pay' && args.args.id == args.args.id)",
  "exists_one(c, c.tool == 'pay' && c.args.id == 7)",
  `filter(c, c.args.id == ${LONG} && c.tool == 'pay')`,
  "filter(c, c.tool == 'pay' && c.args.id == args.id).size()",
])('a search of thread.calls gives what that of any list gives: %s', (search) => {
  for (const id of IDS)
    for (const other of IDS) {
      const calls = ['look', 'pay'].flatMap((tool) => [other, 'z'].map((it) => ({ tool, args: { id: it } })));
      const list = new GrowingList();
      // The list has grown past what this view of it holds.
      list.items.push(...toCel([...calls.slice(0, 3), { tool: 'pay', args: { id } }]));
      const scope = { args: { id }, thread: { calls: list.view(3, toCel(calls.slice(3))) }, run: { calls } };
      expect(outcome(`thread.calls.${search}`, scope)).toEqual(outcome(`run.calls.${search}`, scope));
    }
});

test('calls that a search cannot match use none of its steps', () => {
  const text = 'x'.repeat(1_000_000);
  const calls = Array.from({ length: 200 }, (_, n) => ({ tool: 'pay', args: { id: `order-${n}`, text } }));
  const scope = { args: { id: 'order-199' }, thread: { calls }, run: { calls } };
  const search = "exists(c, c.args.text != '' && c.args.id == args.id)";

  expect(() => evaluate(`run.calls.${search}`, scope)).toThrow('steps');
  expect(evaluate(`thread.calls.${search}`, scope)).toBe(true);
});
