import type { Message } from '@belay/contracts';
import { expect, test } from 'vitest';
import {
  allow,
  claim,
  containing,
  given,
  ok,
  performs,
  pin,
  reply,
  report,
  start,
  type Sketch,
} from '../testing/index.ts';
import { foldRun } from '../run/fold.ts';
import { initialRun } from '../run/state.ts';
import { assemblePrompt, promptHash } from './assemble.ts';
import { offersOf } from './offers.ts';

const EARLIER: Message[] = [{ role: 'user', text: 'Hello.' }];
const offered = (sketch: Sketch) => offersOf(initialRun('r', pin(sketch)));

test('a prompt is the instructions, the thread so far, the intent, and each call with its answer', () => {
  const run = given(start({ input: { id: 7 } }), performs('look', { stock: 3 }));
  const { callId } = run.call();
  const { system, messages } = assemblePrompt(run.state, EARLIER);
  expect(system).toBe('Run the shop.');
  expect(messages).toEqual([
    ...EARLIER,
    { role: 'user', text: 'Do it.\n\nInput: {"id":7}' },
    { role: 'assistant', model: 'test-model', text: '', calls: [{ callId, tool: 'look', args: {} }] },
    { role: 'tool', callId, tool: 'look', ok: true, text: '{"stock":3}', dataFrom: 0 },
  ]);
});

test('a stream folds to the same prompt, with provider fields whole and a large result as an excerpt', async () => {
  const echo = { signature: 's'.repeat(300_000) };
  const run = given(start(), reply({ echo, calls: [{ tool: 'look', args: {} }] }), allow(), claim());
  run.given(report(ok('r'.repeat(300_000))));
  const sources = {
    definition: async () => run.state.pinned,
    content: async (hash: string) => run.contents.get(hash)!,
  };
  const prompt = assemblePrompt((await foldRun(undefined, run.events, sources))!, []);
  expect(prompt.messages.slice(1)).toMatchObject([
    { echo },
    { text: containing('The whole is 300000 bytes') },
  ]);
  expect(promptHash(prompt)).toBe(promptHash(assemblePrompt(run.state, [])));
});

test('the hash changes with the instructions, the tools, any message, and their order', () => {
  const prompt = assemblePrompt(given(start()).state, EARLIER);
  const changes = [
    {},
    { system: 'Other.' },
    { tools: [] },
    { messages: EARLIER },
    { messages: prompt.messages.toReversed() },
  ];
  expect(new Set(changes.map((change) => promptHash({ ...prompt, ...change }))).size).toBe(changes.length);
});

test('the model is offered no tool that it could never use', () => {
  const tools = {
    pay: { grant: { authority: 'forbidden' as const } },
    cache: { effect: 'read' as const, grant: null },
  };
  expect(offered({ tools }).map(({ name }) => name)).toEqual(['look', 'upsert']);
  expect(offered({ autonomy: 'observe' }).map(({ name }) => name)).toEqual(['look']);
});

test('bound arguments are hidden from the model', () => {
  const input = { type: 'object', required: ['to', 'amount'], properties: { to: {}, amount: {} } };
  expect(offered({ tools: { pay: { input, grant: { bind: { to: 'input.to' } } } } }).at(-1)?.input).toEqual({
    type: 'object',
    required: ['amount'],
    properties: { amount: {} },
  });
});
