import { pin } from '@belay/core/testing';
import { systemClock } from '@belay/service';
import { expect, test } from 'vitest';
import { attempt } from './attempt.ts';

test.for([
  { sketch: {}, status: 'unknown' },
  { sketch: { effect: 'idempotent' }, status: 'unknown' },
  { sketch: { failedWhen: "result == 'Timed out.'" }, status: 'unknown' },
  { sketch: { failedWhen: 'result.declined' }, status: 'unknown' },
  { sketch: { failedWhen: "type(result) == string && result.startsWith('No funds')" }, status: 'failed' },
  { sketch: { effect: 'read' }, status: 'failed' },
])('the error that a tool with $sketch answers with is $status', async ({ sketch, status }) => {
  const tool = pin({ tools: { pay: sketch } }).definition.tools.at(-1);
  const tools = { perform: async () => ({ status: 'unknown', error: 'No funds.', result: 'No funds.' }) };

  const outcome = await attempt(tools, systemClock, {
    tool,
    invocation: { args: {} },
    controller: new AbortController(),
  });

  expect(outcome).toMatchObject({ status, error: 'No funds.' });
});
