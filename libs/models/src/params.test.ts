import { expect, test } from 'vitest';
import { passedParams } from './params.ts';

test('a long seed goes to the model as a number, and other digits as text', () => {
  const params = { seed: '9223372036854775807', user: '1790000000000000123' };
  expect(passedParams('chat', params, { tools: [] })).toEqual({ ...params, seed: 2 ** 63 });
});
