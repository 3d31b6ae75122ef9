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

test.for([
  ["{'id': result.id, 'for': args.order}", { id: '1790000000000000123', for: 7 }],
  ['result.missing', expect.stringMatching(/^The tool answered, but .* select failed: .*missing/)],
])('select %s leaves the call a success with its whole result', async ([select, selected]) => {
  const tool = pin({ tools: { pay: { select } } }).definition.tools.at(-1);
  const result = { id: '1790000000000000123', card: '4242' };
  const tools = { perform: async () => ({ status: 'ok', result }) };

  const outcome = await attempt(tools, systemClock, {
    tool,
    invocation: { args: { order: 7 } },
    controller: new AbortController(),
  });

  expect(outcome).toEqual({ status: 'ok', result, selected });
  expect(JSON.stringify(outcome.selected)).not.toContain('4242');
});

test.for([
  ["result.status == 'declined'", 'failed'],
  ['result.declined', 'unknown'],
])(
  'the error that failedWhen %s makes of a result quotes only its selection',
  async ([failedWhen, status]) => {
    const tool = pin({ tools: { pay: { failedWhen, select: 'result.id' } } }).definition.tools.at(-1);
    const result = { id: 'ref-7', status: 'declined', card: '4242' };
    const tools = { perform: async () => ({ status: 'ok', result }) };

    const outcome = await attempt(tools, systemClock, {
      tool,
      invocation: { args: {} },
      controller: new AbortController(),
    });

    expect(outcome).toMatchObject({ status, error: expect.stringMatching(/: ref-7$/), withheld: result });
  },
);
