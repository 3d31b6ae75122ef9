import { LIMITS } from '@belay/contracts';
import { describe, expect, it } from 'vitest';
import { json, text } from '../../../../test/support/tool-server.ts';
import { CODE_SPEC, codeTool, invocation, openTools, runCode, serve } from '../testing/fixtures.ts';

const VALUE = 'made-up-value';
const base64 = (value, encoding = 'base64') => Buffer.from(value).toString(encoding);

describe('what an HTTP tool echoes', () => {
  it.each([
    ['a variable in a header for credentials', { headers: { 'x-auth': 'id=${PLAIN}' } }],
    ['a literal bearer token', { headers: { Authorization: `Bearer ${VALUE}` } }],
    ['a literal key', { headers: { 'X-Api-Key': VALUE } }],
    ['a literal cookie', { headers: { cookie: `a=1; session=${VALUE}` } }],
    ['the password in a Basic header', { headers: { authorization: `Basic ${base64(`me:${VALUE}`)}` } }],
    ['a variable in the query', { url: '${BASE}/pay?a=1&sig=${PLAIN}' }],
    ['a query inside a variable', { url: '${BASE}${SIGNED}' }],
    ['a password in the URL', { url: 'http://me:${PLAIN}@${HOST}/pay' }],
    ['a variable as the user', { url: 'http://${PLAIN}:x@${HOST}/pay' }],
  ])('loses %s', async (_title, connection) => {
    const environment = { PLAIN: VALUE, SIGNED: `/pay?v=2&sig=${VALUE}` };
    const { call } = await serve(() => json({ [VALUE]: [`got ${VALUE}.`] }), environment);
    expect(await call(connection)).toEqual({ status: 'ok', result: { '[redacted]': ['got [redacted].'] } });
    expect(await call()).toEqual({ status: 'ok', result: { [VALUE]: [`got ${VALUE}.`] } });
  });

  it('loses the Basic header that credentials in the URL become', async () => {
    const { call, server } = await serve(({ headers }) => text(headers.authorization, 401));
    expect((await call({ url: 'http://me:p%40ss@${HOST}/pay' })).error).toBe('HTTP 401: Basic [redacted]');
    expect(server.requests[0].headers.authorization).toBe(`Basic ${base64('me:p@ss')}`);
  });

  it('loses a query value as the server decoded it', async () => {
    const { call } = await serve(({ query }) => json(query), { SIG: 'abc+def%2Fghi==' });
    expect((await call({ url: '${BASE}/?sig=${SIG}' })).result).toEqual({ sig: '[redacted]' });
  });

  it('loses a secret that lies across the cut of an error', async () => {
    const padding = 'x'.repeat(LIMITS.errorLength - 'HTTP 400: '.length - 8);
    const { call } = await serve(() => text(`${padding}${VALUE} and more`, 400), { CRM_TOKEN: VALUE });
    expect((await call()).error).toMatch(/x\[redact…$/);
  });

  it('keeps base URLs, paths, arguments, defaults and short values', async () => {
    const environment = {
      SECTION: 'members',
      VERSION: 'v2',
      MAX_TOKENS: '100000',
      KEY_FILE: '/keys/a',
      MONKEY: 'gibbon',
    };
    const ordinary = [
      'members',
      'v2',
      100000,
      '/keys/a',
      'gibbon',
      'english',
      'application/json',
      'Ada Lovelace',
    ];
    const { call, server } = await serve(() => json([server.url, ...ordinary]), environment);
    const headers = {
      'x-version': '${VERSION}',
      'x-language': '${LANGUAGE:-english}',
      accept: 'application/json',
    };
    const outcome = await call(
      { url: '${BASE}/${SECTION}?q={q}&l=${LANGUAGE:-english}', headers },
      { q: 'Ada Lovelace' },
    );
    expect(outcome.result).toEqual([server.url, ...ordinary]);
  });
});

describe('a secret in the environment', () => {
  it.each([
    'OPENAI_API_KEY',
    'GITHUB_TOKEN',
    'PGPASSWORD',
    'client_secret',
    'DB_PASS',
    'APIKEY',
    'MY_CREDENTIALS',
  ])('is known by the name %s', async (name) => {
    expect((await runCode(() => VALUE, { [name]: `${VALUE}\n` })).result).toBe('[redacted]');
  });

  it('is known as the password of a URL', async () => {
    const url = `postgres://app:${VALUE}@db.test/main`;
    const { error } = await runCode(() => Promise.reject(new Error(url)), { DATABASE_URL: url });
    expect(error).toContain('postgres://app:[redacted]@db.test/main');
  });

  const AWKWARD = 'p@ss/w"ord é+<1>?~';
  it.each([
    encodeURIComponent(AWKWARD),
    'p%40ss%2fw%22ord+%c3%a9%2b%3c1%3e%3f%7e',
    'p@ss/w\\"ord é+<1>?~',
    'p@ss\\/w\\"ord \\u00e9+<1>?~',
    base64(AWKWARD),
    base64(AWKWARD, 'base64url'),
  ])('is removed in the form %s', async (form) => {
    expect((await runCode(() => `(${form})`, { A_KEY: AWKWARD })).result).toBe('([redacted])');
  });

  it.each(['me:', 'you:', 'them:'])('is removed from the base64 of %s and itself', async (user) => {
    const { result } = await runCode(() => base64(`${user}${AWKWARD}!`), { A_KEY: AWKWARD });
    expect(result).toMatch(/^.{4,7}\[redacted\].{1,4}$/);
  });

  it('is removed whole where it overlaps another, and as a number', async () => {
    const environment = { A_KEY: 'abcdefgh', B_KEY: 'efghijkl', C_KEY: '12345678' };
    expect((await runCode(() => ['abcdefghijkl', 12345678, 1], environment)).result).toEqual([
      '[redacted]',
      '[redacted]',
      1,
    ]);
  });

  it('stays secret in later calls once a tool has read it', async () => {
    let kept;
    const tools = openTools(
      { PLAIN: VALUE },
      { tool: codeTool((_args, { secret }) => (kept ??= secret('PLAIN'))) },
    );
    expect((await tools.perform(CODE_SPEC, invocation())).result).toBe('[redacted]');
    expect((await tools.perform(CODE_SPEC, invocation())).result).toBe('[redacted]');
    expect(kept).toBe(VALUE);
  });
});
