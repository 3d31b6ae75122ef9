import { expect, test } from 'vitest';
import { reply, runOf, start } from '../testing/index.ts';

const thinking = 'Is it "late"?\n\nIt is "not".';

test.each([
  [undefined, thinking],
  [{ reasoning_content: '' }, thinking],
  [{ thought_signature: 'opaque' }, thinking],
  [{ reasoning_content: thinking }, undefined],
  [{ anthropic_blocks: thinking.split('\n\n').map((part) => ({ thinking: part })) }, undefined],
])('beside the echo %j, the reasoning is in the log once', (echo, logged) => {
  const { events } = runOf({}).given(start(), reply({ thinking, echo }));
  expect(events.find(({ type }) => type === 'reasoning').thinking).toBe(logged);
});
