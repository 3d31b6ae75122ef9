import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { evaluate, ExpressionError, holds, valuesSeen } from '../index.ts';
import { compile } from './compile.ts';

const scope = {
  args: { n: 5, one: 1, zero: 0, s: 'text', list: [10, 20, 30], mixed: ['a', 2], nothing: null, nan: 'NaN' },
  run: {
    id: 'r1',
    requester: 'admin',
    calls: [{ tool: 'pay', args: { n: 2 }, status: 'ok', result: undefined }],
  },
  now: { hour: 9, minute: 50, weekday: 1 },
};

describe('evaluate', () => {
  it.each([
    ['args.n + 1', 6],
    ['1 - args.n', -4],
    ['args.n / 2', 2.5],
    ['7 / 2', 3],
    ['now.minute / 15', 3],
    ['args.n % 2 == 1', true],
    ['args.n % args.n', 0],
    ['-args.zero', 0],
    ['size(args.list) * args.n', 15],
    ['size(args.list) == 3.0 && 3.5 != size(args.list)', true],
    ['args.n == 5 && 5 == args.n && args.n != 6 && args.n >= 5', true],
    ['args.n in [1, 5] && 20 in args.list && 2 in args.mixed && now.hour in [9.0]', true],
    ['args.n * 0.2 in [1, 2]', true],
    ['args.list == [10, 20, 30]', true],
    ['args.list[args.one] + args.list[args.n - 3] + [1, 2][args.one]', 52],
    ["{1: 'one'}[args.one]", 'one'],
    ["[1, 'a', {'k': args.n, 'l': [null]}]", [1, 'a', { k: 5, l: [null] }]],
    ['args.n > 9 ? 0.5 : 1', 1],
    ["args.n > 9 ? 'many' : null", null],
    ['args.nothing == null && !has(args.absent)', true],
    ['args.?absent.orValue(3)', 3],
    ["'n=' + string(args.n)", 'n=5'],
    ['run.calls.map(c, c.args.n + 1)', [3]],
    ['run.calls', [{ tool: 'pay', args: { n: 2 }, status: 'ok' }]],
    ['now', scope.now],
    ['2u', 2],
    ['9007199254740993', '9007199254740993'],
    ["timestamp('2030-01-31T09:00:00.123456+02:00') + duration('1h')", '2030-01-31T08:00:00.123Z'],
    ['timestamp(args.n)', '1970-01-01T00:00:05.000Z'],
    ["duration('1m30s')", '90s'],
    ["pathUnder('/a/b', '/a') && hostIn('https://a.test', ['a.test']) && regexMatch(args.s, 'ex')", true],
  ])('%s', (source, expected) => {
    expect(evaluate(source, scope)).toEqual(expected);
  });

  it.each([
    ['args.absent > 1', 'No such key: absent, in `args.absent`'],
    ['args.s > 1', 'no such overload: string > int'],
    ['args.list[0.5 * args.one]', 'No such key'],
    ['args.list.length', 'No such key'],
    ['input.id', 'Unknown variable: input'],
    ['args.n / 0 > 1', 'Infinity'],
    ['args.zero / args.zero > 1', 'NaN'],
    ['args.n % 0 == 1', 'NaN'],
    ['double(args.nan) > 100', 'NaN'],
    ["b'x'", 'not JSON'],
    ['args.?n', 'not JSON'],
    ["args.s.matches('a')", 'regexMatch'],
    ["timestamp('2030-01-31T09:00:00.000')", 'timestamp() takes'],
    [`duration('${'1'.repeat(5000)}')`, 'duration() takes'],
    ["hostIn('https://a.test', args.list)", 'list of strings'],
    ["pathUnder(args.n, '/a')", 'no matching overload'],
    ['1 +', 'syntax error'],
  ])('throws one line for case %#', (source, expected) => {
    expect(() => evaluate(source, scope)).toThrow(ExpressionError);
    expect(() => evaluate(source, scope)).toThrow(expected);
    expect(() => evaluate(source, scope)).toThrow(/^.{1,400}$/);
  });

  it('treats prototype keys as plain keys', () => {
    const args = JSON.parse('{"constructor": 1, "a": {"__proto__": {}}, "b": {"toString": 2}}');
    expect(evaluate('args.constructor + args.b.toString', { args })).toBe(3);
    expect(evaluate("has(args.b.constructor) || 'valueOf' in args.b", { args })).toBe(false);
    expect(evaluate("args.a == {'dryRun': true}", { args })).toBe(false);
    expect(JSON.stringify(evaluate('args', { args }))).toBe(JSON.stringify(args));
    expect(JSON.stringify(evaluate("{'__proto__': 1, 'constructor': 2}", {}))).toBe(
      '{"__proto__":1,"constructor":2}',
    );
  });

  it('gives any JSON value back unchanged, and equal to itself', () => {
    fc.assert(
      fc.property(fc.json(), (text) => {
        const values = { args: JSON.parse(text), input: JSON.parse(text) };
        expect(JSON.stringify(evaluate('args', values))).toBe(JSON.stringify(values.args));
        expect(holds('args == input', values)).toBe(true);
      }),
    );
  });

  it('carries nothing from one evaluation to the next', () => {
    const source = 'args.filter(x, x > 1)';
    expect(evaluate(source, { args: [1, 2] })).toEqual([2]);
    expect(() => evaluate(source, { args: [3, 'a'] })).toThrow(ExpressionError);
    expect(evaluate(source, { args: [4] })).toEqual([4]);
  });
});

describe('holds', () => {
  it('takes only true and false', () => {
    expect(holds('args.n > 4', scope)).toBe(true);
    expect(() => holds('args.s', scope)).toThrow('expected true or false, but got "text"');
  });
});

describe('the variables of a compiled expression', () => {
  it('leaves out the names that a macro binds', () => {
    expect(compile('args.items.all(item, item < now.hour)').variables).toEqual(new Set(['args', 'now']));
    expect(compile('cel.bind(run, run.id, run)').variables).toEqual(new Set(['run']));
  });
});

describe('valuesSeen', () => {
  it('lists each path that has a value', () => {
    const source = "args.n > args.list[1] || args['s'] == args.absent || args.mixed.exists(x, x == now.hour)";
    expect(valuesSeen(source, scope)).toEqual({
      'args.n': 5,
      'args.list[1]': 20,
      'args.s': 'text',
      'args.mixed': ['a', 2],
      'now.hour': 9,
    });
  });

  it('shortens long values, whole characters at a time', () => {
    const args = { s: '😀'.repeat(5000), list: Array.from({ length: 5000 }, (_, index) => ({ index })) };
    const seen = valuesSeen('size(args.s) > size(args.list)', { args });
    expect(seen['args.s']).toBe(`${'😀'.repeat(99)}…`);
    expect(seen['args.list']).toMatch(/^\[\{"index":0\}.{187}…$/);
  });

  it('never throws, and sees nothing inherited', () => {
    expect(valuesSeen('args +', scope)).toEqual({});
    expect(valuesSeen('args.constructor == args.list.length || input.a.b', scope)).toEqual({});
  });
});
