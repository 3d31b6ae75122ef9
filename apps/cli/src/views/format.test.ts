import { expect, it } from 'vitest';
import { formatElapsed } from './format.ts';

it.each([
  [-5, '0.0s'],
  [1540, '1.5s'],
  [59_960, '1m'],
  [149_000, '2m29s'],
  [3_599_000, '59m59s'],
  [8_940_000, '2h29m'],
  [385_200_000, '4d11h'],
])('gives %i ms as %s', (ms, text) => expect(formatElapsed(ms)).toBe(text));
