import { hashOf, LIMITS, sha256 } from '@belay/contracts';
import { describe, expect, test } from 'vitest';
import { EMPTY_HEAD, eventIdOf, chain } from './chain.ts';
import { readable, restore } from './spill.ts';

const AT = '2026-03-02T12:00:00.000Z';
const chained = <Body extends { type: string }>(body: Body, head = EMPTY_HEAD) =>
  chain(body, { stream: 's' }, head, AT);

function expectSound({ event, json }: { event: object; json: string }) {
  const { hash, ...rest } = JSON.parse(json);
  expect({ hash, ...rest }).toEqual(event);
  expect(hash).toBe(hashOf(rest));
  expect(Buffer.byteLength(json)).toBeLessThanOrEqual(LIMITS.eventBytes);
}

const restored = ({ event, contents }: ReturnType<typeof chained>) =>
  restore(event, async (hash) => contents.find((it) => it.hash === hash)!.json);

test('each event is stamped, numbered, and chained to the one before', () => {
  const first = chained({ type: 'note' });
  const second = chained({ type: 'note' }, first.event);
  expect(first.event).toEqual({
    type: 'note',
    stream: 's',
    seq: 0,
    at: AT,
    v: 1,
    prev: null,
    hash: expect.any(String),
  });
  expect(second.event).toMatchObject({ seq: 1, prev: first.event.hash });
  expectSound(second);
});

test('the same event always gets the same UUID, and another gets another', () => {
  const [one, again, other] = ['a', 'a', 'b'].map((text) =>
    eventIdOf(chained({ type: 'note', text }).event.hash),
  );
  expect(one).toMatch(/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/);
  expect([again === one, other === one]).toEqual([true, false]);
});

test.each([
  ['U+0000', 'a\0b', 'a\0b'],
  ['half an emoji', 'a\ud83d', 'a\ufffd'],
  ['text that only looks like half an emoji', String.raw`\ud83d`, String.raw`\ud83d`],
])('%s is stored as well-formed text', (_, text, stored) => {
  const made = chained({ type: 'note', args: { [text]: text } });
  expect(made.event.args).toEqual({ [stored]: stored });
  expectSound(made);
});

describe('an event over the size limit', () => {
  test('has its largest fields moved out, leaving values of their own types, and is restored whole', async () => {
    const body = {
      type: 'note',
      text: '😀'.repeat(100_000),
      list: ['l'.repeat(300_000)],
      args: { a: 'a'.repeat(300_000) },
      small: 's'.repeat(1000),
    };
    const made = chained(body);
    expectSound(made);
    expect(made.event).toMatchObject({
      text: expect.stringContaining('The whole is 400000 bytes'),
      list: [],
      small: body.small,
    });
    expect(Object.keys(made.event.refs!).toSorted()).toEqual(['args', 'list', 'text']);
    expect(made.contents.map(({ json }) => sha256(json))).toEqual(made.contents.map(({ hash }) => hash));
    expect(await restored(made)).toMatchObject(body);
  });

  test('is not cut in the middle of an emoji', () => {
    expect(chained({ type: 'note', text: `a${'😀'.repeat(100_000)}z` }).event.text.isWellFormed()).toBe(true);
  });

  test('keeps a tool result whole by reference, but is folded with its excerpt', async () => {
    const result = { rows: 'r'.repeat(300_000) };
    const made = chained({ type: 'tool_result', result });
    expect(JSON.parse(made.contents[0].json)).toEqual(result);
    expect(await restored(made)).toMatchObject({ result: expect.stringMatching(/^\[Excerpt: /) });
  });

  test.each([250, 253, 254, 256])(
    'reads the same before and after it is stored, with a result of %i KiB',
    (size) => {
      const result = 'r'.repeat(size * 1024);
      const stored = chained({ type: 'tool_result', result }).event.result;
      expect(readable(stored).text === readable(result).text).toBe(true);
    },
  );
});
