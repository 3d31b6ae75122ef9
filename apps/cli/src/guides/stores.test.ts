// Belay on each store URL that the manual shows, with the test's servers in place of the hosts that it names.
import { chownSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { parse as parseEnv } from 'dotenv';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { ROOT } from '../../../../test/support/belay.ts';
import { serverIn, textsUnder } from '../../../../test/support/doc-shell.ts';
import { serveProject } from '../../../../test/support/guide-project.ts';
import { startKurrentDouble } from '../../../../test/support/kurrent-double/index.ts';
import { mutualTls } from '../../../../test/support/nats-security.ts';
import { reservePort } from '../../../../test/support/ports.ts';
import { POSTGRES_PASSWORD, serverFolder, startPostgres } from '../../../../test/support/postgres.ts';
import { describeWithPostgres } from '../../../../test/support/with-postgres.ts';

let folder, authority;

beforeAll(async () => {
  folder = await serverFolder();
  authority = mutualTls(folder).files.ca;
});
afterAll(() => rmSync(folder, { recursive: true }));

async function completeRunOn({ env, services }) {
  expect(services).toEqual([]);
  const belay = await serveProject({ 'agents/a.yaml': { name: 'a' } }, env);
  expect(await belay.run({ definition: 'a', intent: 'Hi.' })).toMatchObject({ status: 'completed' });
}

test.for([
  ['KurrentDB', false],
  ['The URL', true],
] as const)('kurrentdb: a run is stored on the double by the URL under "%s"', async ([heading, isSecure]) => {
  const [key, cert] = ['server.key', 'server.pem'].map((name) => readFileSync(join(folder, name)));
  const double = await startKurrentDouble(isSecure ? { secure: { key, cert, login: 'belay:secret' } } : {});
  onTestFinished(() => double.stop());
  const host = `127.0.0.1:${double.port}`;
  const hosts = { 'localhost:2113': host, 'db.example.com': host, 'ca.pem': authority };

  await completeRunOn(serverIn(textsUnder('guides/kurrentdb', heading)[0], hosts));

  expect(double.counts.append + double.counts.batchAppend).toBeGreaterThan(0);
});

describeWithPostgres('postgres: a run is stored', () => {
  let postgres, host;

  beforeAll(async () => {
    const [key, cert] = ['server.key', 'server.pem'].map((name) => join(folder, name));
    const { uid, gid } = statSync(folder);
    chownSync(key, uid, gid);
    postgres = await startPostgres({
      config: `ssl = on\nssl_cert_file = '${cert}'\nssl_key_file = '${key}'`,
    });
    host = `${postgres.host}:${postgres.port}`;
  });
  afterAll(() => postgres?.stop());

  /** The database `belay` of the pages is the server's own, and is emptied for each test. */
  async function expectStored(server) {
    await postgres.sql('DROP SCHEMA IF EXISTS belay CASCADE');
    await completeRunOn(server);
    expect(await postgres.sql("SELECT type FROM belay.records WHERE type = 'run_ended'")).toHaveLength(1);
  }

  test.for([
    ['stores', 'Choosing and moving a store'],
    ['postgres', 'PostgreSQL'],
    ['postgres', 'Failover'],
  ])('by the URL in %s, under "%s"', async ([page, heading]) => {
    const server = serverIn(textsUnder(`guides/${page}`, heading)[0], {
      ':secret@': `:${POSTGRES_PASSWORD}@`,
      'db.example.com/belay': `${host}/postgres`,
      // The first server is down.
      'db1:5432,db2:5432/belay': `127.0.0.1:${await reservePort()},${host}/postgres`,
      'verify-full': `verify-full&sslrootcert=${authority}`,
    });

    await expectStored(server);
  });

  test("by the ledger's variables in the Compose file that the deploying guide names", async () => {
    const [dotEnv] = textsUnder('guides/deploying', 'With PostgreSQL');
    const set = parseEnv(dotEnv.replace('<password>', POSTGRES_PASSWORD));
    const file = readFileSync(join(ROOT, set.COMPOSE_FILE.split(':').at(-1)!), 'utf8')
      .replaceAll(/\$\{(\w+).*}/g, (_, name) => set[name])
      .replace('@postgres/belay', `@${host}/postgres`);
    const env = parse(file, { logLevel: 'error' }).services.ledger.environment;
    expect(env.BELAY_STORE_URL).toContain(host);

    await expectStored({ env, services: [] });
  });
});
