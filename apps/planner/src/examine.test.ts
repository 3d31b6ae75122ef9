import { runOf, start } from '@belay/core/testing';
import { expect, test } from 'vitest';
import { examined } from './examine.ts';

test.each([
  [undefined, false],
  [true, true],
])('a count as round as a window, with `estimated: %s`, leaves the answer ok: %s', (estimated, ok) => {
  const run = runOf({}).given(start()).state;
  const prompt = { system: '', tools: [], messages: [{ role: 'user', text: '1,2,'.repeat(760) }] };
  const answer = {
    ok: true,
    model: 'm',
    reply: { text: 'Yes.', calls: [], finish: 'complete' },
    charge: { usage: { inputTokens: 1024, outputTokens: 2, totalTokens: 1026 }, usd: 0, estimated },
  };
  expect(examined({ run, earlier: [], prompt }, answer).answer.ok).toBe(ok);
});
