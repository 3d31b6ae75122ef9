import { assemblePrompt } from '@belay/core';
import { propose, runOf, start } from '@belay/core/testing';
import { expect, test } from 'vitest';
import { judge } from './judge.ts';
import { withInstructions } from './prose.ts';

test.each([
  ['Help {{ input.name }}, {{ input.n + 1 }} times.', 'Help {{ input.n }}, 3 times.'],
  [
    'Sign as {{sender}} for {{ input.gone }}, {{ input.n }} {{',
    'Sign as {{sender}} for {{ input.gone }}, 2 {{',
  ],
])('the instructions %j are filled in once, as far as they can be', (instructions, system) => {
  const { state } = runOf({ instructions }).given(start({ input: { name: '{{ input.n }}', n: 2 } }));
  expect(assemblePrompt(withInstructions(state), []).system).toBe(system);
});

test("a rule's reason is filled in", () => {
  const rules = [{ when: 'true', outcome: 'review', reason: '{{ args.amount }} is too much' }];
  const run = runOf({ tools: { pay: { grant: { rules } } } }).given(
    start(),
    propose({ tool: 'pay', args: { amount: 30 } }),
  );
  expect(judge(run.state, run.call(), run.now)).toMatchObject({ result: 'review', reason: '30 is too much' });
});
