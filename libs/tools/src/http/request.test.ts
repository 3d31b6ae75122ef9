import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { json } from '../../../../test/support/tool-server.ts';
import { serve } from '../testing/fixtures.ts';
import { fillUrl, parseTemplate } from './url.ts';

const ok = () => json('done');
const refusal = (text) => ({ status: 'failed', transient: false, error: expect.stringContaining(text) });

describe('the request of an HTTP tool', () => {
  it('fills the URL, and sends the other arguments as JSON with the idempotency key', async () => {
    const { call, server } = await serve(ok, { TOKEN: 'abc\n' });
    const headers = {
      Authorization: 'Bearer ${TOKEN}',
      'Idempotency-Key': 'fixed',
      'x-tier': '${TIER:-gold}',
    };
    await call({ url: '${BASE}/members/{id}/coupons?by={id}', headers }, { id: 7, value: 5, note: null });
    expect(server.requests).toMatchObject([
      { method: 'POST', path: '/members/7/coupons', query: { by: '7' } },
    ]);
    expect(server.requests[0].body).toEqual({ value: 5, note: null });
    expect(server.requests[0].headers).toMatchObject({
      authorization: 'Bearer abc',
      'content-type': 'application/json',
      'idempotency-key': 'key-1',
      'x-tier': 'gold',
    });
  });

  it('puts the arguments of a GET in the query', async () => {
    const { call, server } = await serve(ok);
    const args = { q: 'a&role=admin #1+', tag: ['x', 'y'], none: null, range: { to: 2 }, 'a&b': true };
    await call({ method: 'GET', url: '${BASE}/find?role=user' }, args);
    expect(server.requests[0].body).toBeUndefined();
    expect(server.requests[0].query).toEqual({
      role: 'user',
      q: args.q,
      tag: ['x', 'y'],
      range: '{"to":2}',
      'a&b': 'true',
    });
  });

  it('sends a body with a DELETE only if there is something in it', async () => {
    const { call, server } = await serve(ok);
    await call({ method: 'DELETE' });
    await call({ method: 'DELETE' }, { force: true });
    await call({ method: 'PUT' });
    expect(server.requests.map(({ body }) => body)).toEqual([undefined, { force: true }, {}]);
  });

  it('expands neither variables in arguments nor placeholders in variables', async () => {
    const { call, server } = await serve(ok, { PART: '{id}', OTHER: 'hidden' });
    await call({ url: '${BASE}/${PART}/{id}' }, { id: '${OTHER}', text: '${OTHER}' });
    expect(server.requests).toMatchObject([{ path: '/%7Bid%7D/%24%7BOTHER%7D', body: { text: '${OTHER}' } }]);
  });

  it.each([
    ['a/b', 'a%2Fb'],
    ['a?b=1#c', 'a%3Fb%3D1%23c'],
    ['a\\b\r\n', 'a%5Cb%0D%0A'],
    ['50%', '50%25'],
    ['v1..2', 'v1..2'],
    ['\ud83d', '%EF%BF%BD'],
  ])('escapes %j', async (id, escaped) => {
    const { call, server } = await serve(ok);
    await call({ url: '${BASE}/members/{id}/card' }, { id });
    expect(server.requests[0].path).toBe(`/members/${escaped}/card`);
  });

  it.each([
    ...['..', '.', '%2e%2E', '%252e', '../admin', 'a/../..', 'a\\..', '..;x'].map((a) => [
      '/{a}/x',
      { a },
      '".."',
    ]),
    ['/{a}{b}/x', { a: '.', b: '.' }, 'a and b must not'],
    ['/.{a}/x', { a: '.' }, '".."'],
    ['/%{a}/x', { a: '2e' }, '".."'],
    ['/{a}/x', { a: '' }, 'must not be empty'],
    ['/{a}', { a: null }, 'must be a string'],
    ['/{a}', { a: ['x'] }, 'must be a string'],
    ['/{constructor}', {}, 'the argument constructor'],
    ['/?role=user', { role: 'admin' }, 'would replace'],
    ['/?role=user', { 'Role[]': 'admin' }, 'would replace'],
    ['/?{a}=1', { a: 'role' }, 'is not in the path'],
    ['/#{a}', { a: 'x' }, 'is not in the path'],
    ['{a}', { a: '1' }, 'valid http or https URL'],
  ])('refuses %s with %j, and sends nothing', async (path, args, reason) => {
    const { call, server } = await serve(ok);
    expect(await call({ method: 'GET', url: `\${BASE}${path}` }, args)).toEqual(refusal(reason));
    expect(server.requests).toEqual([]);
  });

  it('keeps any text in its place, or refuses it', () => {
    const template = parseTemplate('https://api.test/a/{x}/b?k={x}&fixed=1', {});
    const pieces = fc.constantFrom('.', '/', '\\', '%', '2e', '2F', '?', '#', '&', '=', ';', '\t', 'é', '@');
    fc.assert(
      fc.property(fc.string({ unit: pieces, minLength: 1 }), (x) => {
        let filled;
        try {
          filled = fillUrl(template, { x }, []);
        } catch (error) {
          expect(error.message).toMatch(/in the URL path/);
          return;
        }
        const url = new URL(filled.origin + filled.path);
        expect(url.pathname.split('/').map(decodeURIComponent)).toEqual(['', 'a', x, 'b']);
        expect([...url.searchParams].flat()).toEqual(['k', x, 'fixed', '1']);
      }),
      { numRuns: 1000 },
    );
  });

  it.each(['https://api.test{a}', 'https://{a}.api.test/', 'https://{a}@api.test/'])(
    'lets no argument choose the host in %s',
    (url) => {
      expect(() => parseTemplate(url, {})).toThrow('is not in the path');
    },
  );

  it('names a missing variable and the tool', async () => {
    const { call } = await serve(ok);
    expect(await call({ headers: { authorization: '${CRM_TOKEN}' } })).toEqual({
      status: 'failed',
      transient: false,
      error: 'The tool pay needs the environment variable CRM_TOKEN, which is not set.',
    });
  });

  it('fails for good on a setting that cannot be sent', async () => {
    const { call, server } = await serve(ok, { LINES: 'a\r\nx-other: b' });
    expect(await call({ headers: { 'x-note': '${LINES}' } })).toEqual(refusal('invalid x-note header'));
    expect(await call({ url: 'ftp://${HOST}/pay' })).toEqual(refusal('ftp://${HOST}/pay does not give'));
    expect(server.requests).toEqual([]);
  });
});
