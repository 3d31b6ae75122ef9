// `belay doctor` on real NATS and PostgreSQL servers, and on the KurrentDB double.
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { startKurrentDouble } from '../support/kurrent-double/index.ts';
import { documentedConfig, needCurrentNats, signedInAs } from '../support/nats-permissions.ts';
import { startNats } from '../support/nats.ts';
import { reservePort } from '../support/ports.ts';
import { POSTGRES_PASSWORD, POSTGRES_USER, startPostgres } from '../support/postgres.ts';
import { describeWithPostgres } from '../support/with-postgres.ts';
import { clockOffBy, doctor, lines, projectForTest } from './doctor-fixture.ts';

async function natsForTest(options) {
  const nats = await startNats(options);
  onTestFinished(() => nats.stop());
  return nats;
}

async function usedWith(env) {
  const project = projectForTest({}, env);
  await (await project.serve()).stop();
  return project;
}

describe('NATS', () => {
  const busAt = async (url: string, service = 'guard', env = {}) => {
    const { of, stdout } = await doctor(projectForTest(), [service], { BELAY_NATS_URL: url, ...env });
    expect(stdout).not.toContain('-secret');
    return of('bus');
  };

  it('names a server that is down, or has no JetStream', async () => {
    const nats = await natsForTest({ jetstream: false });
    expect(await busAt(nats.url)).toEqual(lines(/^fault: .*runs without JetStream/));
    await nats.kill();
    expect(await busAt(signedInAs(nats.url, 'guard'))).toEqual(
      lines(/^fault: .*connection refused.*BELAY_NATS_URL/),
    );
  });

  it('names wrong credentials, missing permissions and too many replicas', async () => {
    const config = documentedConfig().replace('"$JS.API.STREAM.MSG.GET.BELAY_WORK"', '"other"');
    const { url } = await natsForTest({ config });
    expect(await busAt(signedInAs(url, 'nobody'))).toEqual(lines(/^fault: .*refused the credentials/));
    expect(await busAt(signedInAs(url, 'worker'), 'gateway', { BELAY_NATS_REPLICAS: '3' })).toEqual(
      lines(
        /^fault: .* cannot keep 3 replicas/,
        /^fault: To run gateway, this user also needs to publish to \$JS\.API\.STREAM\.MSG\.GET\.BELAY_WORK /,
      ),
    );
  });

  it('names a bus that serves another store', async () => {
    const { url } = await natsForTest({});
    expect((await doctor(await usedWith({ BELAY_NATS_URL: url }))).ok).toBe(true);
    expect((await busAt(url, 'ledger')).at(-1)).toMatch(/^fault: .* serves the store .* has an empty one/);
  });

  it("compares this clock with the server's", async (context) => {
    needCurrentNats(context);
    const project = await usedWith({ BELAY_NATS_URL: (await natsForTest({})).url });
    expect((await doctor(project, ['guard'])).of('clocks')).toEqual(lines(/^ok: .* NATS at /));
    expect((await doctor(project, ['guard'], clockOffBy(-600_000))).of('clocks')).toEqual(
      lines(/^fault: This clock is (9m|10m)(\d+s)? behind that of NATS at .*NTP/),
    );
  });
});

describe('the KurrentDB double', () => {
  it('tells a store from a mistyped prefix, and from a server that is down', async () => {
    const double = await startKurrentDouble();
    onTestFinished(() => double.stop());
    const project = await usedWith({ BELAY_STORE_URL: double.url });
    expect((await doctor(project, ['ledger'])).of('store')).toEqual(lines(/^ok: KurrentDB holds the store /));

    const storeAt = (url: string) => doctor(projectForTest(), ['ledger'], { BELAY_STORE_URL: url });
    expect((await storeAt(`${double.url}&streamPrefix=typo`)).of('store')).toEqual(
      lines(/^warning: .* no store yet.*streamPrefix/),
    );
    const down = await storeAt(`kurrentdb://admin:pa55word@127.0.0.1:${await reservePort()}?tls=false`);
    expect(down.of('store')).toEqual(lines(/^fault: KurrentDB at .*See that the server is up/));
    expect(down.stdout).not.toContain('pa55word');
  });
});

describeWithPostgres('PostgreSQL', () => {
  let postgres;
  beforeAll(async () => void (postgres = await startPostgres({ config: 'fsync = off' })));
  afterAll(() => postgres?.stop());

  const examine = (url: string, env = {}) =>
    doctor(projectForTest(), ['ledger'], { BELAY_STORE_URL: url, ...env });
  const asReader = (url: string) => url.replace(`${POSTGRES_USER}:${POSTGRES_PASSWORD}`, 'reader:reading');

  it('makes no tables, and names fsync and a wrong clock', async () => {
    const schemas = () => postgres.sql('SELECT nspname FROM pg_namespace');
    const before = await schemas();
    const { of } = await examine(postgres.freshUrl(), clockOffBy(600_000));
    expect(of('store')).toEqual(lines(/^warning: .* holds no store yet/, /^warning: .* has fsync off/));
    expect(of('clocks')).toEqual(lines(/^fault: This clock is (9m|10m)(\d+s)? ahead of that of PostgreSQL/));
    expect(await schemas()).toEqual(before);
  });

  it('passes a store in use, and names a user who cannot write to it or make one', async () => {
    const url = postgres.freshUrl();
    const { ok, of } = await doctor(await usedWith({ BELAY_STORE_URL: url }), ['ledger']);
    expect([ok, of('store')[0], ...of('clocks')]).toEqual([
      true,
      ...lines(/^ok: .* holds the store /, /^ok: /),
    ]);

    await postgres.sql("CREATE ROLE reader LOGIN PASSWORD 'reading' IN ROLE pg_read_all_data");
    expect((await examine(asReader(url))).of('store')[1]).toMatch(
      /^fault: This user may not write to the store/,
    );
    expect((await examine(asReader(postgres.freshUrl()))).of('store')[1]).toMatch(
      /^fault: This user may not make/,
    );
  });

  it('names a wrong password without repeating it', async () => {
    const { of, stdout } = await examine(postgres.url.replace(POSTGRES_PASSWORD, 'wrong-pa55word'));
    expect(of('store')).toEqual(lines(/^fault: .*authentication failed.*BELAY_STORE_URL/));
    expect(stdout).not.toContain('pa55word');
  });

  it('gives up on a server that is frozen', async () => {
    postgres.signal('SIGSTOP');
    onTestFinished(() => postgres.signal('SIGCONT'));
    const { of } = await doctor(projectForTest(), ['ledger', '--timeout', '1s'], {
      BELAY_STORE_URL: postgres.url,
    });
    expect(of('store')).toEqual(lines(/^fault: The store gave no answer within 1/));
  });
});
