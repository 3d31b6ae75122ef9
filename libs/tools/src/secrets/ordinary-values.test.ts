import { describe, expect, it } from 'vitest';
import { json } from '../../../../test/support/tool-server.ts';
import { runCode, serve } from '../testing/fixtures.ts';

async function echoed(value, connection, name = 'SETTING') {
  const { call } = await serve(() => json(`of ${value}`), { [name]: value });
  return (await call(connection)).result;
}

describe('a variable that a request holds', () => {
  it.each([
    ['northwind', { headers: { 'x-tenant': '${SETTING}' } }],
    ['3f2b8c1e-5a47-4d09-9c3e-7b1a2d4e6f80', { headers: { 'x-tenant': '${SETTING}' } }],
    ['2024-10-21', { headers: { 'api-version': '${SETTING}' } }],
    ['europe', { headers: { 'x-partition-key': '${SETTING}' } }],
    ['2024-10-21', { url: '${BASE}/pay?api-version=${SETTING}' }],
  ])('stays if it is the setting %s', async (value, connection) => {
    expect(await echoed(value, connection)).toBe(`of ${value}`);
  });

  it('stays if it is a setting in a query that a variable holds', async () => {
    const environment = { SIGNED: '/pay?api-version=2024-10-21&sig=made-up' };
    const { call } = await serve(({ query }) => json(query), environment);
    expect((await call({ url: '${BASE}${SIGNED}' })).result).toEqual({
      'api-version': '2024-10-21',
      sig: '[redacted]',
    });
  });

  it.each([
    ['made-up', { headers: { authorization: 'Custom id=1, mac=${SETTING}' } }],
    ['made-up', { headers: { 'x-signature': '${SETTING}' } }],
    ['made-up', { headers: { 'x-session-id': '${SETTING}' } }],
    ['made-up', { url: '${BASE}/pay?code=${SETTING}' }],
    ['made-up', { url: '${BASE}/pay?appid=${SETTING}' }],
    ['a1b2c3d4'.repeat(4), { headers: { 'x-acme': '${SETTING}' } }],
    ['a1b2c3d4'.repeat(4), { url: '${BASE}/pay?k=${SETTING}' }],
  ])('goes if it is the credential %s in %j', async (value, connection) => {
    expect(await echoed(value, connection)).toBe('of [redacted]');
  });

  it('goes from any header if its own name is that of a secret', async () => {
    const connection = { headers: { 'x-acme': '${ACME_TOKEN}' } };
    expect(await echoed('made-up', connection, 'ACME_TOKEN')).toBe('of [redacted]');
  });
});

describe('the environment', () => {
  it.each([
    ['postgres', { DATABASE_URL: 'postgres://postgres:postgres@db.test/main' }],
    ['orders', { DATABASE_URL: 'postgres://app:orders@db.test/main' }],
    ['postgres', { POSTGRES_PASSWORD: 'postgres' }],
  ])('hides the word %s of %j only where it stands as a password', async (word, environment) => {
    const { result } = await runCode(() => `A book on ${word}, from db://app:${word}@db.test`, environment);
    expect(result).toBe(`A book on ${word}, from db://app:[redacted]@db.test`);
  });

  it("hides any other URL's password everywhere", async () => {
    const environment = { DATABASE_URL: 'postgres://app:made-up-7@db.test/main' };
    expect((await runCode(() => 'made-up-7', environment)).result).toBe('[redacted]');
  });

  it.each(['SORT_KEY', 'PARTITION_KEY', 'TOKEN_TYPE', 'DB_SECRET_NAME'])('keeps %s', async (name) => {
    expect((await runCode(() => 'created', { [name]: 'created' })).result).toBe('created');
  });
});
