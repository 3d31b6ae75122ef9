import { expect, onTestFinished, test, vi } from 'vitest';
import { termsOfText } from './words.ts';

test.each([
  ['marks', '\u0301', '\u0316'],
  ['marks that invisible characters keep apart', '\u0651\u200d', '\u064e\u200d'],
  ['letters that stand for marks', '\u0651\uff9e', '\uff9f'],
])('a heap of %s is cut before Unicode sorts it, which takes quadratic time', (_what, first, second) => {
  const normalize = vi.spyOn(String.prototype, 'normalize');
  onTestFinished(() => normalize.mockRestore());

  const terms = termsOfText(`a${first.repeat(3000)}${second.repeat(3000)} tea`);

  expect(Math.max(...normalize.mock.contexts.map((text) => String(text).length))).toBeLessThan(100);
  expect(terms).toContain('tea');
});
