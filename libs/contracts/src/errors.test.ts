import { expect, test } from 'vitest';
import { z } from 'zod';
import { describeIssues } from './errors.ts';

test.each([
  [z.array(z.string()).min(1), [], 'a: must not be empty'],
  [z.number().max(1000), 5000, 'a: expected number to be at most 1000'],
  [z.enum(['x', 'y']), 'z', 'a: expected one of "x"|"y"'],
  [z.string(), undefined, 'a: is missing'],
  [z.string().min(2, 'give two letters'), '', 'a: give two letters'],
])('an issue reads plainly (%#)', (schema, a, expected) => {
  expect(describeIssues(z.object({ a: schema }).safeParse({ a }).error)).toBe(expected);
});
