import { describe, expect, it } from 'vitest';
import { bytes, json } from '../../../../test/support/tool-server.ts';
import { invocation, serve, spec } from '../testing/fixtures.ts';

const FORM = 'application/x-www-form-urlencoded';
const refused = (words) => ({ status: 'failed', transient: false, error: expect.stringContaining(words) });

describe('a form body', () => {
  it.each([{ encoding: 'form' }, { headers: { 'Content-Type': `${FORM}; charset=utf-8` } }])(
    'is written as Stripe reads it, given %j',
    async (connection) => {
      const { call, server } = await serve(() => json({}));
      const args = { amount: 5, note: 'a&b=c +€', gone: null, meta: { id: 7 }, items: [{ sku: 'x' }, true] };
      await call(connection, args);

      const [{ body, headers }] = server.requests;
      expect(headers['content-type']).toContain(FORM);
      expect([...new URLSearchParams(body)]).toEqual([
        ['amount', '5'],
        ['note', 'a&b=c +€'],
        ['gone', ''],
        ['meta[id]', '7'],
        ['items[0][sku]', 'x'],
        ['items[1]', 'true'],
      ]);
    },
  );

  it('keeps the digits of a long integer', async () => {
    const { tools, server } = await serve(() => json({}));
    const tool = spec({ kind: 'http', method: 'POST', url: '${BASE}', headers: {}, encoding: 'form' });
    const input = { type: 'object', properties: { id: { type: 'integer' } } };
    await tools.perform({ ...tool, input }, invocation({ id: '1790000000000000123' }));
    expect(server.requests[0].body).toBe('id=1790000000000000123');
  });

  it.each([
    [{ meta: { 'a][b': 1 } }, 'bracket'],
    [{ to: { account: 'mine' }, 'to[account]': 'theirs' }, 'would replace the argument to'],
  ])('is not sent where a name in %j could become another field', async (args, words) => {
    const { call, server } = await serve(() => json({}));
    expect(await call({ encoding: 'form' }, args)).toEqual(refused(words));
    expect(server.requests).toEqual([]);
  });
});

describe('CEL in a header', () => {
  const headers = { 'x-who': '${TEAM}/{{ args.who }}', 'x-maybe': '{{ args.maybe }}' };

  it('is filled in once, and null leaves the header out', async () => {
    const { call, server } = await serve(() => json({}), { TEAM: '{{ 1 }}', OTHER: 'hidden' });
    await call({ headers }, { who: '${OTHER} {{ 2 }}', maybe: null });
    expect(server.requests[0].headers['x-who']).toBe('{{ 1 }}/${OTHER} {{ 2 }}');
    expect(server.requests[0].headers).not.toHaveProperty('x-maybe');
  });

  it.each([
    [headers, { who: 'ann\r\nx-admin: yes', maybe: 1 }, 'line breaks'],
    [headers, { who: '李', maybe: 1 }, 'Latin-1'],
    [headers, { maybe: 1 }, 'x-who could not be filled in'],
    [{ Cookie: 'who={{ args.who }}' }, { who: 'ann; admin=yes' }, 'semicolon'],
  ])('in %j sends nothing for %j', async (written, args, words) => {
    const { call, server } = await serve(() => json({}), { TEAM: 'a' });
    expect(await call({ headers: written }, args)).toEqual(refused(words));
    expect(server.requests).toEqual([]);
  });
});

const utf16 = (text) => Buffer.from(`\uFEFF${text}`, 'utf16le');

it.each([
  ['text/plain; charset=windows-1252', Buffer.of(0x80, 0x35), '€5'],
  ['application/csv; charset="ISO-8859-1"', Buffer.of(0x80, 0x35), '€5'],
  ['text/plain', utf16('€5'), '€5'],
  ['text/plain; charset=windows-1252', utf16('€5').swap16(), '€5'],
  ['application/json; charset=utf-8', utf16('{"a":"€5"}'), { a: '€5' }],
  ['text/plain; charset=nonsense', Buffer.from('€5'), '€5'],
])('a reply of %s is decoded by its mark, or else its charset', async (type, body, result) => {
  const { call } = await serve(() => bytes(body, 200, { 'content-type': type }));
  expect(await call()).toEqual({ status: 'ok', result });
});
