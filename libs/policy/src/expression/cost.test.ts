import { describe, expect, it } from 'vitest';
import { evaluate } from '../index.ts';

const numbers = (length) => Array.from({ length }, (_, index) => index);
const scope = { args: { short: numbers(500), long: numbers(100_000), text: 'x'.repeat(1_000_000) } };
const doubled = numbers(20).reduce((inner) => `cel.bind(t, t + t, ${inner})`, 'size(t)');

describe('the cost of an expression', () => {
  it.each([
    ['one pass over a long list', 'args.long.all(n, n >= 0 && n < size(args.long))'],
    ['every pair of a short list', 'args.short.all(a, args.short.exists_one(b, a == b))'],
    ['a few searches of a long text', "!['a', 'b', 'c'].exists(word, args.text.contains(word))"],
  ])('allows %s', (_, source) => {
    expect(evaluate(source, scope)).toBe(true);
  });

  it.each([
    ['loops inside loops', 'args.long.all(a, args.long.all(b, true))'],
    ['a search inside a loop', 'args.long.all(a, a in args.long)'],
    ['a long text inside a loop', "args.long.exists(a, args.text.contains('y'))"],
    ['errors that a loop passes over', 'args.long.exists(a, args.long.exists(b, b.absent))'],
    ['an error that the expression would absorb', 'args.long.all(a, a in args.long) || true'],
    ['a value that is small only in memory', 'args.long.map(a, args.long)'],
    ['a text that keeps doubling', `cel.bind(t, args.text, ${doubled})`],
  ])('refuses %s, and the next evaluation starts afresh', (_, source) => {
    expect(() => evaluate(source, scope)).toThrow('more than the limit of 5000000 steps');
    expect(evaluate('size(args.short)', scope)).toBe(500);
  });
});
