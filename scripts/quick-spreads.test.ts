import { expect, test } from 'vitest';
import { quickSpreads } from './quick-spreads.mjs';

const rewrite = (code) => quickSpreads.transform.handler(code, 'file.ts');

test('leads each object that starts with a spread and goes on with a spread of nothing', () => {
  expect(rewrite(`f('é😀', { ...a, b: { ...c, ...d } } as T);`)).toBe(
    `f('é😀', { ...globalThis.undefined, ...a, b: { ...globalThis.undefined, ...c, ...d } } as T);`,
  );
});

test('leaves patterns, text, plain copies and later spreads alone', () => {
  const code = 'const { ...rest } = f({ ...a }, { b, ...a }, `{ ...a, b }`); ({ ...rest } = a);';
  expect(rewrite(code)).toBe(code);
});
