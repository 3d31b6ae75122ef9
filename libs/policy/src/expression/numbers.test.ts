import { propose, runOf, start } from '@belay/core/testing';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { checkExpression, evaluate, holds, judgeStep, keyOf, render } from '../index.ts';

const ID = '1790000000000000123';
const args = {
  price: 1.1,
  qty: 3,
  id: ID,
  next: '1790000000000000124',
  ids: [ID],
  smaller: '9999999999999999',
  debt: `-${ID}`,
  text: `{"id":${ID}}`,
};

function verdictOn(grant, given) {
  const run = runOf({ tools: { pay: { grant } } }).given(start(), propose({ tool: 'pay', args: given }));
  return judgeStep(run.state, run.now)[0];
}

describe('arithmetic', () => {
  it.each([
    ['args.price * args.qty', 3.3],
    ['args.price * args.qty > 3.3', false],
    ['args.price * 3', 3.3],
    ['0.1 + 0.2', 0.3],
    ['0.3 - 0.1', 0.2],
    ['3.3 / args.qty', 1.1],
    ['3.3e-30 / 3', 1.1e-30],
    ['19.99 % 0.01', 0],
    ['1.0 / args.qty * args.qty', 1],
    ['[args].map(line, line.price * line.qty)', [3.3]],
  ])('%s is %j', (source, expected) => {
    expect(evaluate(source, { args })).toEqual(expected);
  });

  it('agrees with a count in cents', () => {
    const amount = fc.integer({ min: 0, max: 1e9 });
    fc.assert(
      fc.property(amount, fc.integer({ min: 1, max: 1000 }), amount, (price, qty, fee) => {
        const scope = { args: { price: price / 100, qty, fee: fee / 100 } };
        expect(evaluate('args.price * args.qty + args.fee', scope)).toBe((price * qty + fee) / 100);
      }),
    );
  });

  it('is exact in templates and in what a call spends', () => {
    expect(render('Pay {{ args.price * args.qty }}', { args })).toBe('Pay 3.3');
    const spend = [{ budget: 'money', amount: 'args.price * args.qty' }];
    expect(verdictOn({ spend }, args).spend).toEqual([{ budget: 'money', key: '', amount: '3.3' }]);
  });

  it('counts towards the cost of an expression', () => {
    const list = Array.from({ length: 200 }, () => 1);
    expect(() => holds('args.all(a, args.all(b, 1e300 + 1e-300 > 0))', { args: list })).toThrow('steps');
  });
});

describe('a long integer', () => {
  it.each([
    'args.id > 100 && 100 < args.id && args.id > 0.5 && args.debt < 0',
    `args.id == ${ID} && ${ID} == args.id && args.id == ${ID}u && args.id == '${ID}'`,
    `!(args.id != ${ID}) && args.next != ${ID} && args.next > ${ID}`,
    `args.id in [1, ${ID}] && !(args.next in [1, ${ID}]) && ${ID} in args.ids && args.ids == [${ID}]`,
    'args.id > args.smaller && args.id < args.next',
    'args.next - args.id == 1 && args.id % 1000 == 123 && args.id + 1 == args.next',
    'int(args.id) + args.qty == 1790000000000000126',
    `'c-' + args.id == 'c-${ID}' && args.id.startsWith('179')`,
    `string(args.id) + string(args.id) == '${ID}${ID}'`,
    'bytes(args.text).json().id == args.id',
  ])('makes %s true', (source) => {
    expect(checkExpression(source, ['args'], 'bool')).toBeUndefined();
    expect(holds(source, { args })).toBe(true);
  });

  it('comes out with every digit, as a value, a key or an amount', () => {
    expect(evaluate(`[${ID}, int(args.id), args.id * 2]`, { args })).toEqual([ID, ID, '3580000000000000246']);
    expect(keyOf('int(args.id)', { args })).toBe(ID);
    const spend = [{ budget: 'money', amount: 'args.id', key: 'args.next' }];
    expect(verdictOn({ spend }, args).spend).toEqual([{ budget: 'money', key: args.next, amount: ID }]);
    expect(verdictOn({ spend }, { ...args, id: args.debt }).result).toBe('denied');
  });

  it('is neither added nor joined to another on a guess', () => {
    expect(() => evaluate('args.id + args.next', { args })).toThrow(/int\(\).*string\(\)/);
  });
});

describe('a conversion', () => {
  it.each([
    "timestamp('2030-02-31T00:00:00Z')",
    "timestamp('2030-02-29T00:00:00+02:00')",
    "timestamp('2030-01-01T24:00:00Z')",
    'timestamp(1790000000000)',
    "int('')",
    "int('0b11')",
    "int('0X1F')",
    'int(1e30)',
    "uint('')",
    "uint('0o17')",
    "double('')",
    "double('0x1F')",
    "duration('h')",
    "duration('1h.m')",
  ])('refuses %s', (source) => {
    expect(() => evaluate(source, {})).toThrow(`${source.split('(')[0]}() takes`);
  });

  it.each([
    ["timestamp('2028-02-29T23:30:00-02:00')", '2028-03-01T01:30:00.000Z'],
    ["[int('-7'), int('+007'), int(2.9), uint('7')]", [-7, 7, 2, 7]],
    ["[double('1.10'), double('-.5'), double('1e3'), double(2)]", [1.1, -0.5, 1000, 2]],
    ["duration('1.5h30m')", '7200s'],
  ])('reads %s', (source, expected) => {
    expect(evaluate(source, {})).toEqual(expected);
  });
});

it('a literal with a leading zero is a mistake at load', () => {
  expect(checkExpression('args.zip == 01234', ['args'])).toContain("'01234'");
  expect(checkExpression('0 + 0.5 + 0x1F', [])).toBeUndefined();
});
