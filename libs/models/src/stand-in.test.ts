import { expect, it } from 'vitest';
import type { StandIn } from '@belay/contracts';
import { createModels } from './index.ts';
import { configOf, failureIn, never, promptOf, replyIn, serve } from './testing/harness.ts';

const config = configOf({ model: '${MODEL}', apiKey: '${KEY}', standIn: 'script.ts' });

function ask(script: unknown, { timeoutMs = 30_000, onText = (_text: string) => {} } = {}) {
  const models = createModels({ environment: {}, importModule: async () => ({ default: script }) });
  return models.complete({ ...config, timeoutMs }, promptOf(), {
    signal: new AbortController().signal,
    onText,
  });
}

it('answers from the prompt for nothing, with no variable set', async () => {
  const script: StandIn = (prompt) => `You said ${prompt.messages[0]?.text}`;
  const shown: string[] = [];
  expect(await ask(script, { onText: (text) => void shown.push(text) })).toEqual({
    ok: true,
    model: 'stand-in',
    reply: { text: 'You said Hi', calls: [], finish: 'complete' },
    charge: { usage: null, usd: 0 },
  });
  expect(shown).toEqual(['You said Hi']);
});

it('streams what a generator yields, and joins it with what it returns', async () => {
  const shown: string[] = [];
  async function* script() {
    yield 'One ';
    yield { text: `after ${shown.length}.`, calls: [{ tool: 'first' }] };
    return { calls: [{ tool: 'second' }] };
  }
  const reply = replyIn(await ask(script, { onText: (text) => void shown.push(text) }));
  expect(shown).toEqual(['One ', 'after 1.']);
  expect(reply).toMatchObject({ text: 'One after 1.', calls: [{ tool: 'first' }, { tool: 'second' }] });
});

it('ends a generator that never ends', async () => {
  let state = 'unstarted';
  async function* script() {
    try {
      for (;;) yield '';
    } finally {
      state = 'ended';
    }
  }
  expect(failureIn(await ask(script, { timeoutMs: 20 })).message).toContain('timed out');
  await expect.poll(() => state, { timeout: 30_000 }).toBe('ended');
});

it('proposes calls, with arguments as JSON would carry them', async () => {
  const script: StandIn = async () => ({
    calls: [{ tool: 'a.search' }, { tool: 'book', args: { at: new Date(0), note: undefined } }],
  });
  expect(replyIn(await ask(script)).calls).toStrictEqual([
    { tool: 'a.search', args: {} },
    { tool: 'book', args: { at: '1970-01-01T00:00:00.000Z' } },
  ]);
});

it.each([
  ['threw: no such member.', () => Promise.reject(new Error('no such member'))],
  ['must have a function as its default export.', undefined],
  ['must return a string or { text, calls }: Unrecognized key: "call".', () => ({ call: [] })],
  ['returned arguments that are not JSON', () => ({ calls: [{ tool: 'a', args: { n: 1n } }] })],
])('is a setup failure when it %s', async (words, script) => {
  expect(await ask(script)).toEqual({
    ok: false,
    model: 'stand-in',
    failure: { kind: 'setup', message: expect.stringContaining(`The stand-in script.ts ${words}`) },
  });
});

it('is a setup failure when it hangs', async () => {
  expect(failureIn(await ask(never, { timeoutMs: 20 }))).toEqual({
    kind: 'setup',
    message: 'The stand-in script.ts timed out after 20ms.',
  });
});

it('is a setup failure when it is missing, which does not matter once a model is named', async () => {
  const harness = await serve(() => ({ text: 'Real' }));
  expect(failureIn(await harness.ask({ model: '', standIn: 'script.ts' }))).toEqual({
    kind: 'setup',
    message: 'The stand-in script.ts could not be loaded: No script at script.ts.',
  });
  expect(replyIn(await harness.ask({ standIn: 'script.ts' })).text).toBe('Real');
});
