// Ledgers with one role each. They share a store, and nothing else of their data folders.
import { execFileSync } from 'node:child_process';
import { copyFileSync, mkdirSync, readdirSync, rmSync, symlinkSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { ADMIN_KEY, createProject, SHARED_POSTGRES, until } from '../support/belay.ts';
import { createLoad } from '../support/load.ts';
import { startNats } from '../support/nats.ts';
import { postgresProgram } from '../support/postgres.ts';
import { FAULT_TIMEOUT, judged, readiness } from './fault-fixture.ts';

const PARTITIONS = 256;

let nats, load, project, belay, first, second, projector, relay;

const store = () => join(project.dataDir, 'events.db');
const inFolder = (name, file = '') => join(project.dir, name, file);
const textOf = async ({ url }, path) =>
  (await fetch(url + path, { headers: { authorization: `Bearer ${ADMIN_KEY}` } })).text();
const partitionsOf = async (ledger) =>
  Number(/^belay_ledger_partitions (\d+)/m.exec(await textOf(ledger, '/metrics'))?.[1]);

function serveLedger(name, roles) {
  if (mkdirSync(inFolder(name), { recursive: true })) symlinkSync(store(), inFolder(name, 'events.db'));
  return project.serve(['ledger'], {
    BELAY_DATA: name,
    BELAY_LEDGER_ROLES: roles,
    BELAY_PORT: '0',
    BELAY_NAMING_KEY_FILE: 'naming.key',
  });
}

/** As the docs say to. Gives a function that restores the backup. */
function backUp() {
  if (SHARED_POSTGRES) {
    const schema = new URL(project.environment.BELAY_STORE_URL).searchParams.get('schema');
    const file = inFolder('belay.dump');
    const run = (name, ...args) => execFileSync(postgresProgram(name), ['-d', SHARED_POSTGRES, ...args]);
    run('pg_dump', '--format=custom', `--schema=${schema}`, `--file=${file}`);
    return () => run('pg_restore', '--clean', '--if-exists', '--single-transaction', file);
  }
  new Database(store()).exec(`VACUUM INTO '${inFolder('backup.db')}'`).close();
  return () => {
    for (const ending of ['-wal', '-shm']) rmSync(store() + ending, { force: true });
    copyFileSync(inFolder('backup.db'), store());
  };
}

const sharing = (...ledgers) =>
  until(async () => {
    const counts = await Promise.all(ledgers.map(partitionsOf));
    return counts.every(Boolean) && counts.reduce((a, b) => a + b) === PARTITIONS;
  }, `${ledgers.length} ledgers to share the partitions`);

beforeAll(async () => {
  [nats, load] = await Promise.all([startNats(), createLoad()]);
  const payer = load.files['agents/payer.yaml'];
  const files = {
    ...load.files,
    'agents/careful.yaml': { ...payer, name: 'careful', tools: [{ name: 'pay', authority: 'review' }] },
    'agents/hasty.yaml': { ...payer, name: 'hasty', loop: { timeout: '2s' } },
  };
  project = createProject(files, { BELAY_NATS_URL: nats.url, BELAY_SEAL_EVERY: '100ms' });
  mkdirSync(project.dataDir);
  new Database(store()).close();
  [first, belay] = await Promise.all([
    serveLedger('first', 'runs'),
    project.serve(['planner', 'guard', 'tool-executor', 'gateway']),
  ]);
}, FAULT_TIMEOUT.timeout);

afterAll(async () => {
  await project?.close();
  await Promise.all([load?.close(), nats?.stop()]);
});

describe('ledgers with roles', FAULT_TIMEOUT, () => {
  test.each([
    [
      { BELAY_LEDGER_ROLES: 'runs,lists' },
      'BELAY_LEDGER_ROLES is not valid: expected some of runs, projector, relay',
    ],
    [
      { BELAY_LEDGER_ROLES: 'runs', BELAY_NATS_URL: undefined },
      '(BELAY_LEDGER_ROLES=runs) needs BELAY_NATS_URL',
    ],
  ])('%o is refused', async (env, why) => {
    const { code, stderr } = await project.belay(['serve'], env);
    expect(stderr).toContain(why);
    expect(code).not.toBe(0);
  });

  test('`runs` alone completes runs without the key or the lists, and a request for another role says so', async () => {
    await readiness(belay, 200);
    const { runId, status } = await belay.run({ definition: 'payer', intent: 'alone' });
    expect(status).toBe('completed');
    expect(readdirSync(inFolder('first')).join()).not.toMatch(/signing|projections/);

    const paths = ['/api/agent-runs', '/api/approvals/any', `/api/agent-runs/${runId}/export`];
    expect(await Promise.all(paths.map((path) => belay.request('GET', path)))).toMatchObject(
      ['projector', 'projector', 'relay'].map((role) => ({
        status: 503,
        body: { detail: expect.stringContaining(`none with the role ${role} is running`) },
      })),
    );
  });

  test('with the other roles, a run is listed, approved and exported', async () => {
    [projector, relay] = await Promise.all([
      serveLedger('lists', 'projector'),
      serveLedger('relay', 'relay'),
    ]);
    await Promise.all([projector, relay].map((it) => readiness(it, 200)));
    const { runId } = await belay.run({ definition: 'careful', intent: 'approved' });
    const [{ approvalId }] = (await belay.get('/api/approvals')).approvals;

    expect(await belay.post(`/api/approvals/${approvalId}`, { decision: 'approve' })).toMatchObject({
      runId,
    });
    await until(() => load.shop.requests.some(({ body }) => body.id === 'approved'));
    await belay.post(`/api/agent-runs/${runId}/cancel`);
    expect(await textOf(belay, `/api/agent-runs/${runId}/export`)).toContain('"signature"');
    expect(await textOf(relay, '/metrics')).toMatch(/^belay_ledger_role\{role="relay"\} 1$/m);
    expect(await partitionsOf(relay)).toBeNaN();
    expect(readdirSync(inFolder('lists')).join()).not.toMatch(/signing|wakeups/);
  });

  test('a ledger that joins takes a share, and has all the timers of one that dies', async () => {
    second = await serveLedger('second', 'runs');
    await sharing(first, second);
    const holding = load.hold('model', 16);
    const runs = await Promise.all(
      Array.from({ length: 16 }, (_, n) => belay.submit({ definition: 'hasty', intent: `hasty-${n}` })),
    );
    const { release } = await holding;

    await first.kill();

    for (const { runId } of runs) expect((await belay.ended(runId)).status).toBe('stopped');
    await sharing(second);
    release();
  });

  test('a load outlasts a ledger that joins and one that drains', async () => {
    load.start((intent) => belay.submit(intent));
    first = await serveLedger('first', 'runs');
    await sharing(first, second);
    const { ids, release } = await load.hold('model', 4);
    await second.stop();
    release();
    await load.stop();
    await judged(load, belay, ids);
  });

  test('`runs` alone halts a restored store before it does any work', async () => {
    const holding = load.hold('model', 1);
    const { runId } = await belay.submit({ definition: 'payer', intent: 'restored' });
    const { release } = await holding;
    const restore = backUp();
    release();
    await belay.ended(runId);
    await Promise.all([projector.stop(), relay.stop()]);
    await first.stop();
    const seqIn = (name) => JSON.parse(readFileSync(inFolder(name, 'last-seal.json'), 'utf8')).seq;
    expect(seqIn('first')).toBe(seqIn('relay'));
    restore();

    first = await serveLedger('first', 'runs');

    expect((await belay.reaching(runId, ({ status }) => status !== 'running')).waitingFor).toBe('halt');
    expect(load.shop.requests.filter(({ body }) => body.id === 'restored')).toHaveLength(2);
  });
});
