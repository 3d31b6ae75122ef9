import { expect, test } from 'vitest';
import { truncationOf } from './truncation.ts';

/** Nine tokens. */
const SENTENCE = 'The parcel left the depot in the morning. ';
const prose = (tokens) => SENTENCE.repeat(tokens / 9);

function windowAfter(text, inputTokens, { cachedTokens, ...rest } = {}) {
  const prompt = { definition: 'a', system: '', tools: [], messages: [{ role: 'user', text }], ...rest };
  return truncationOf(prompt, { inputTokens, cachedTokens, outputTokens: 1, totalTokens: inputTokens + 1 })
    ?.window;
}

test.each([
  ['a full window, far short', prose(20_000), 4096, 4096],
  ['a full window, a little short', prose(4500), 4096, 4096],
  ['a small window', prose(1200), 512, 512],
  ['what is left once whole messages are dropped', prose(9000), 700, 4096],
  ['the same in a larger window', prose(30_000), 7000, 8192],
  ['a full window of Chinese', '包裹早上离开了仓库，'.repeat(3000), 4096, 4096],
])('%s shows a cut', (_what, text, reported, window) => {
  expect(windowAfter(text, reported)).toBe(window);
});

test('instructions and tools count', () => {
  expect(windowAfter('Hi', 4096, { system: prose(9000) })).toBe(4096);
  const input = { properties: { id: { description: prose(5000) } } };
  expect(windowAfter('Hi', 4096, { tools: [{ name: 'a', description: '', input }] })).toBe(4096);
});

test.each([
  ['an honest count', prose(9000), 9010],
  ['an honest count that is as round as a window', prose(4000), 4096],
  ['a count under 500', prose(9000), 499],
  ['a count of Russian, whose words are long', 'Посылка покинула склад сегодня утром. '.repeat(500), 3500],
  ['a count of rules and padding', `${'-'.repeat(64)}${' '.repeat(64)}\n`.repeat(500), 1500],
  ['a proxy that counts four characters as a token', '1,2,3,4,'.repeat(1000), 2000],
])('%s is believed', (_what, text, reported) => {
  expect(windowAfter(text, reported)).toBeUndefined();
});

test('cached tokens that are counted apart were read too', () => {
  expect(windowAfter(prose(9000), 600, { cachedTokens: 8400 })).toBeUndefined();
});

test.each([
  [4500, 5],
  [9000, 5],
  [9000, 4000],
])('a full window shows a cut of %i tokens though %i were cached', (tokens, cachedTokens) => {
  expect(windowAfter(prose(tokens), 4096, { cachedTokens })).toBe(4096);
});

test('opaque reasoning, which a server may drop, does not count', () => {
  const spoken = {
    role: 'assistant',
    model: 'm',
    text: 'Hi',
    calls: [],
    echo: { reasoning_content: prose(9000) },
  };
  expect(windowAfter('', 600, { messages: [spoken] })).toBeUndefined();
});
