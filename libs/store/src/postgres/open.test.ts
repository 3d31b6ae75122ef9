import { inspect } from 'node:util';
import { UserError } from '@belay/contracts';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { reservePort } from '../../../../test/support/ports.ts';
import { POSTGRES_PASSWORD } from '../../../../test/support/postgres.ts';
import { describeWithPostgres } from '../../../../test/support/with-postgres.ts';
import { AppendTooLargeError, StoreUnavailableError } from '../event-store.ts';
import { openStoreAt } from '../open.ts';
import { eventually, opened, schemaOf, sharedPostgres } from '../testing/postgres.ts';
import { record } from '../testing/records.ts';
import { parseAddress } from './address.ts';
import { Connection } from './connection.ts';
import { migrationsOf } from './format.ts';
import { migrate } from './migrate.ts';

/** The message of a refusal that waiting cannot mend. Nothing in the error may hold a password. */
async function refusalOf(url: string, access?) {
  const error = await openStoreAt(url, undefined, access).catch((each) => each);
  expect(error).toBeInstanceOf(UserError);
  expect(error).not.toBeInstanceOf(StoreUnavailableError);
  expect(inspect(error, { depth: 9 })).not.toMatch(/pa55word|s3cret/);
  return error.message;
}

describe('a PostgreSQL URL', () => {
  it('takes several hosts, IPv6, a socket and percent-encoding', () => {
    expect(parseAddress('postgresql://a%40b:p%40%2F%25@one,[::1]:6432/my%20db')).toMatchObject({
      name: 'PostgreSQL at one:5432,[::1]:6432',
      hosts: [{ host: 'one' }, { host: '::1', port: 6432 }],
      user: 'a@b',
      password: 'p@/%',
      database: 'my db',
    });
    for (const url of ['postgres:///db?host=/run/pg', 'postgres://%2Frun%2Fpg/db'])
      expect(parseAddress(url).hosts).toEqual([{ host: '/run/pg', port: 5432 }]);
  });

  it.each([
    ['postgres://u:s3cret@x@host/db', 'percent-encoded'],
    ['postgres://127.0.0.1:1/db?password=s3cret&user=me@127.0.0.1:1', 'percent-encoded'],
    ['postgres://u:s3cret/db', 'percent-encoded'],
    ['postgres://u:s3cret@host:99999/db', 'percent-encoded'],
    ['postgres://u:s3cret%@host/db', 'as %25'],
    ['postgres://host/db?s3cret', 'an option other than schema, deadline'],
    ['postgres://host/db?schema=a";s3cret', 'schema must be'],
    ['postgres://host/db?sslmode=s3cret', 'sslmode must be'],
    ['postgres://host/db?sslrootcert=/s3cret/missing.pem', 'sslrootcert names cannot be read'],
    ['mysql://u:s3cret@host/db', 'must begin with postgres://'],
  ])('is refused as %s', async (url, reason) => {
    expect(await refusalOf(url)).toContain(reason);
  });

  it('names an outage where nothing listens', async () => {
    const opening = openStoreAt(`postgres://u:s3cret@127.0.0.1:${await reservePort()}/db`);
    await expect(opening).rejects.toThrow(StoreUnavailableError);
    await expect(opening).rejects.toThrow(
      /^PostgreSQL at 127.0.0.1:\d+ is not available: connect ECONNREFUSED/,
    );
  });
});

describeWithPostgres('Opening PostgreSQL', () => {
  const postgres = sharedPostgres({ config: 'fsync = off\ndefault_transaction_isolation = serializable' });

  it('makes the tables once when twelve ledgers race, and takes a later step once too', async () => {
    const url = postgres.freshUrl();
    const schema = `"${schemaOf(url)}"`;
    const stores = await Promise.all(Array.from({ length: 12 }, () => opened(url)));
    await stores[0].append('run-a', -1, [record(0)]);
    const address = parseAddress(url);
    const steps = [...migrationsOf(schema), `ALTER TABLE ${schema}.streams ADD later integer;`];
    await Promise.all(
      stores.map(async () => {
        const connection = await Connection.open({ ...address.hosts[0], address, tls: false });
        await migrate(connection, schema, steps).finally(() => connection.close());
      }),
    );
    expect(await postgres.sql(`SELECT * FROM ${schema}.format`)).toEqual([{ version: steps.length }]);
    expect(await refusalOf(url)).toContain('needs a newer Belay');
  });

  it('says what is wrong with a login, a database or TLS', async () => {
    await postgres.sql(`CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0`);
    const { url } = postgres;
    expect(await refusalOf(url.replace(POSTGRES_PASSWORD, 's3cret'))).toContain(
      'password authentication failed',
    );
    expect(await refusalOf(url.replace(`:${POSTGRES_PASSWORD}`, ''))).toContain('password');
    expect(await refusalOf(url.replace('/postgres?', '/missing?'))).toContain('"missing" does not exist');
    expect(await refusalOf(url.replace('/postgres?', '/latin?'))).toContain('has the encoding LATIN1');
    expect(await refusalOf(`${url}&sslmode=require`)).toContain('does not support SSL');
    vi.stubEnv('PGSSLMODE', 'verify-full');
    expect(await refusalOf(url)).toContain('does not support SSL');
  });

  it("leaves another application's tables alone", async () => {
    await postgres.sql('CREATE SCHEMA shop; CREATE TABLE shop.records (title text)');
    expect(await refusalOf(`${postgres.url}&schema=shop`)).toContain('"records" already exists');
    const tables = await postgres.sql(`SELECT tablename FROM pg_tables WHERE schemaname = 'shop'`);
    expect(tables).toEqual([{ tablename: 'records' }]);
  });

  it('needs only a schema of its own to write, and SELECT to read', async () => {
    await postgres.sql(`CREATE USER writer PASSWORD 's3cret'; CREATE USER reader PASSWORD 's3cret'`);
    const as = (user) =>
      `${postgres.url.replace(`belay:${POSTGRES_PASSWORD}`, `${user}:s3cret`)}&schema=given`;
    expect(await refusalOf(as('writer'))).toContain('permission denied for database');
    await postgres.sql('CREATE SCHEMA given AUTHORIZATION writer');
    await (await opened(as('writer'))).append('run-a', -1, [record(0)]);
    await postgres.sql(
      'GRANT USAGE ON SCHEMA given TO reader; GRANT SELECT ON ALL TABLES IN SCHEMA given TO reader',
    );
    expect(await (await opened(as('reader'), undefined, 'read')).read('run-a', 0, 1)).toEqual(['0']);
  });

  it('makes no store to read, nor under a ledger whose store has gone', async () => {
    const url = postgres.freshUrl();
    expect(await refusalOf(url, 'read')).toContain('There is no store');
    const store = await opened(url);
    await postgres.sql(`DROP SCHEMA ${schemaOf(url)} CASCADE`);
    await expect(store.read('run-a', 0, 1)).rejects.toThrow(StoreUnavailableError);
    await expect(store.append('run-a', -1, [record(0)])).rejects.toThrow('There is no store');
  });

  it('gives a store to one client alone only while no other writer has it', async () => {
    const url = postgres.freshUrl();
    const ledger = await opened(url);
    expect(await refusalOf(url, 'alone')).toContain('is in use');
    await ledger.close();
    const alone = await eventually(() => openStoreAt(url, undefined, 'alone'));
    onTestFinished(() => alone.close());
    await expect(openStoreAt(url)).rejects.toThrow('is being copied');
  });

  it('refuses what the server cannot hold, and not the appends beside it', async () => {
    const store = await opened(postgres.freshUrl());
    const streams = ['run-\0', 'r'.repeat(3000), `run-"{a,b}\\'`, 'NULL'];
    const results = await Promise.all(
      streams.map((each) => store.append(each, -1, [record(each)]).catch((error) => error)),
    );
    expect(results).toEqual([expect.any(TypeError), expect.any(AppendTooLargeError), 'appended', 'appended']);
    const counts = await Promise.all(streams.map(async (each) => (await store.read(each, 0, 9)).length));
    expect(counts).toEqual([0, 0, 1, 1]);
  });

  it('warns of a server that does not sync', async () => {
    const logger = { warn: vi.fn() };
    await opened(postgres.freshUrl(), { logger });
    expect(logger.warn).toHaveBeenCalledWith({}, expect.stringContaining('has fsync off'));
  });
});
