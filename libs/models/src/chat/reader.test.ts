import { describe, expect, it } from 'vitest';
import { LIMITS } from '@belay/contracts';
import { chunk, events, failureIn, never, ok, promptOf, replyIn, serve } from '../testing/harness.ts';
import { toolNames } from '../tool-names.ts';
import { ChatReader } from './reader.ts';

function read(...pieces: (string | Uint8Array)[]) {
  const reader = new ChatReader(toolNames(promptOf().tools), () => {});
  for (const piece of pieces) reader.push(Buffer.from(piece));
  return reader.end();
}

describe('a stream', () => {
  const body = `: ping\n\n${events(chunk({ content: 'Grüß 🧗' }), chunk({ content: '語' }, 'stop'), '[DONE]')}`;

  it.each(['\n', '\r\n', '\r'])('reads the same byte by byte, with lines ending in %j', (ending) => {
    const twoLines = body.replace('"choices":', '"choices":\ndata: ');
    const bytes = [...Buffer.from(`\uFEFF${twoLines.replaceAll('\n', ending)}`)];
    const reply = read(...bytes.map((byte) => Uint8Array.of(byte)));
    expect(reply).toEqual({ text: 'Grüß 🧗語', calls: [], finish: 'complete' });
  });

  it('is never half an answer, wherever it is cut', () => {
    const bytes = Buffer.from(body);
    const finishedAt = bytes.indexOf('"stop"}]}') + '"stop"}]}'.length;
    for (let length = 0; length <= bytes.length; length++) {
      const cut = bytes.subarray(0, length);
      if (length >= finishedAt) expect(read(cut).text).toBe('Grüß 🧗語');
      else expect(() => read(cut)).toThrow(/before it was finished|not a chat completion/);
    }
  });

  it('joins an emoji that is split between chunks, and mends half of one', () => {
    const halves = events(chunk({ content: '\uD83E' }), chunk({ content: '\uDDD7 \uD83E' }, 'stop'));
    expect(read(halves).text).toBe('🧗 \uFFFD');
  });

  it('shows text as it arrives, and ends at [DONE] though the connection stays open', async () => {
    let seen: (text: string) => void;
    const shown = new Promise<string>((resolve) => (seen = resolve));
    async function* slowly() {
      yield events(chunk({ content: 'One' }));
      yield events(chunk({ content: ` after ${await shown}` }), '[DONE]');
      await never();
    }
    const { ask } = await serve(() => ok(slowly()));
    expect(replyIn(await ask({}, {}, { onText: seen! })).text).toBe('One after One');
  });

  it('keeps separate reasoning blocks apart', () => {
    const block = (fields: object) => chunk({ reasoning_details: [{ index: 0, ...fields }] });
    const reply = read(
      events(
        block({ type: 'reasoning.text', text: 'a', signature: '' }),
        block({ type: 'reasoning.text', text: 'b', signature: 'one' }),
        block({ type: 'reasoning.text', text: 'c' }),
        block({ type: 'reasoning.encrypted', data: 'x' }),
        block({ type: 'reasoning.encrypted', data: 'y' }),
        '[DONE]',
      ),
    );
    expect(reply.echo?.reasoning_details).toEqual([
      { index: 0, type: 'reasoning.text', text: 'ab', signature: 'one' },
      { index: 0, type: 'reasoning.text', text: 'c' },
      { index: 0, type: 'reasoning.encrypted', data: 'x' },
      { index: 0, type: 'reasoning.encrypted', data: 'y' },
    ]);
  });
});

describe('pieces of calls', () => {
  const piece = (index: number | undefined, id: string | undefined, name: string | undefined, args: string) =>
    chunk({ tool_calls: [{ index, id, function: { name, arguments: args } }] });
  const none = undefined;

  it.each([
    ['interleaved', [piece(0, 'a', 'f', '{"n"'), piece(1, 'b', 'f', '{"n":2}'), piece(0, none, none, ':1}')]],
    ['all at index 0', [piece(0, 'a', 'f', '{"n":1}'), piece(0, 'b', 'f', '{"n":2}')]],
    ['all at index 0, without ids', [piece(0, '', 'f', '{"n":1}'), piece(0, '', 'f', '{"n":2}')]],
    [
      'without index or id',
      [piece(none, '', 'f', '{"n":1}'), piece(none, '', 'f', '{'), piece(none, '', '', '"n":2}')],
    ],
    [
      'repeating the name',
      [piece(0, 'a', 'f', '{"n":'), piece(0, 'a', 'f', '1}'), piece(1, 'a', 'f', '{"n":2}')],
    ],
  ])('are put together when they come %s', (_title, pieces) => {
    expect(read(events(...pieces, '[DONE]')).calls).toMatchObject([
      { tool: 'f', args: { n: 1 } },
      { tool: 'f', args: { n: 2 } },
    ]);
  });

  it('never make two calls of one that is sent twice', () => {
    const twice = piece(0, 'a', 'pay', '{"n":1}');
    expect(read(events(twice, twice, '[DONE]')).calls).toHaveLength(1);
  });
});

describe.each([true, false])('a reply (stream: %s)', (stream) => {
  it.each([
    ['length', 'length'],
    ['model_length', 'length'],
    ['content_filter', 'filtered'],
    ['eos', 'complete'],
  ])('that finishes with %s is %s', async (finishReason, finish) => {
    const { ask } = await serve(() => ({ text: 'Some', finishReason }));
    expect(replyIn(await ask({ stream })).finish).toBe(finish);
  });

  it('that is a refusal is filtered', async () => {
    const { ask } = await serve(() => ({ extra: { refusal: 'I cannot.' } }));
    expect(replyIn(await ask({ stream }))).toMatchObject({ text: 'I cannot.', finish: 'filtered' });
  });

  it.each(['error', 'insufficient_system_resource'])(
    'that finishes with %s fails, at a cost',
    async (reason) => {
      const { ask } = await serve(() => ({ text: 'Some', finishReason: reason }));
      expect(await ask({ stream, price: { input: 1, output: 2 } })).toMatchObject({
        failure: { kind: 'transient', message: expect.stringContaining(reason) },
        charge: { usd: 0.00002 },
      });
    },
  );

  it('may hold the most calls allowed, all alike, and no more', async () => {
    let length: number = LIMITS.callsPerStep;
    const { ask } = await serve(() => ({ calls: Array.from({ length }, () => ({ name: 'f', id: 'same' })) }));
    expect(replyIn(await ask({ stream })).calls).toHaveLength(length++);
    expect(failureIn(await ask({ stream }))).toEqual({
      kind: 'permanent',
      message: expect.stringContaining('128 tool calls'),
    });
  });

  it('may not be too large', async () => {
    const { ask } = await serve(() => ({ text: 'é'.repeat(LIMITS.modelReplyBytes / 2 + 1) }));
    expect(failureIn(await ask({ stream }))).toEqual({
      kind: 'permanent',
      message: expect.stringContaining('4 MiB'),
    });
  });

  it('may not nest too deeply', async () => {
    const deep = JSON.parse(`${'{"a":'.repeat(100)}1${'}'.repeat(100)}`);
    const { ask } = await serve(() => ({ text: 'Hi', extra: { extra_content: deep } }));
    expect(failureIn(await ask({ stream }))).toEqual({
      kind: 'permanent',
      message: expect.stringContaining('64 levels'),
    });
  });
});
