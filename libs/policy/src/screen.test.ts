import type { ModelCall } from '@belay/contracts';
import { initialRun } from '@belay/core';
import { containing, pin } from '@belay/core/testing';
import { expect, test } from 'vitest';
import { screenCall } from './screen.ts';

const input = {
  type: 'object',
  required: ['to', 'amount'],
  properties: { to: { type: 'string' }, amount: { type: 'number' } },
  additionalProperties: false,
};
const pinned = pin({
  tools: {
    pay: { input, grant: { bind: { to: 'input.member' } } },
    wipe: { input, grant: { authority: 'forbidden' } },
    cache: { effect: 'read', grant: null },
  },
});

test.each<[string, ModelCall, unknown]>([
  ['a good call', { tool: 'pay', args: { amount: 1 } }, undefined],
  ['anything given for a bound argument', { tool: 'pay', args: { amount: 1, to: 7 } }, undefined],
  ['a forbidden tool, for the guard to deny', { tool: 'wipe', args: {} }, undefined],
  ['bad arguments', { tool: 'pay', args: { amount: 'ten' } }, containing('amount')],
  ['unreadable arguments', { tool: 'look', args: {}, invalid: 'Not JSON.' }, 'Not JSON.'],
  [
    'a tool that is only a fallback',
    { tool: 'cache', args: {} },
    'There is no tool named "cache". The tools are: look, upsert, pay.',
  ],
])('screening %s', (_, call, invalid) => {
  expect(screenCall(initialRun('r', pinned), call)).toEqual({ ...call, invalid });
});
