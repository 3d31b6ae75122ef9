// Two ledgers with a data folder each, on the KurrentDB double or PostgreSQL, and a NATS cluster of three nodes.
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { createProject, SHARED_POSTGRES, until } from '../support/belay.ts';
import { startKurrentDouble } from '../support/kurrent-double/index.ts';
import { createLoad } from '../support/load.ts';
import { startNatsCluster } from '../support/nats.ts';
import { startPostgres } from '../support/postgres.ts';
import {
  everyOutcome,
  FAULT_TIMEOUT,
  flowing,
  freeze,
  judged,
  overhear,
  readiness,
  thaw,
  workOn,
} from './fault-fixture.ts';
import { bareClient } from './public-fixture.ts';

/** How long a halt may take to reach another ledger. */
const HALT_PROMISE_MS = 1000;

let nodes, store, load, project, client, belay, executor, first, second;

async function startStore() {
  // Not the shared server, since a test takes it away.
  if (SHARED_POSTGRES) return { ...(await startPostgres()), name: 'PostgreSQL' };
  const double = await startKurrentDouble();
  const stop = () => double.stop();
  return { url: double.url, name: 'KurrentDB', kill: stop, restart: () => double.start(), stop };
}

const serveLedger = (name, env = {}) =>
  project.serve(['ledger'], {
    BELAY_STORE_URL: store.url,
    BELAY_DATA: name,
    BELAY_SIGNING_KEY_FILE: 'signing.key',
    BELAY_PORT: '0',
    ...env,
  });
const judge = (ids) => judged(load, belay, ids);
const startLoad = () => load.start((intent) => belay.submit(intent));

beforeAll(async () => {
  [nodes, store, load] = await Promise.all([startNatsCluster(), startStore(), createLoad()]);
  const urls = Object.values(nodes).map(({ url }) => url);
  const env = { BELAY_NATS_URL: urls.join(), BELAY_NATS_REPLICAS: '3', BELAY_ACK_WAIT: '1s' };
  project = createProject(load.files, env);
  cpSync(join(project.dir, 'definitions'), join(project.dir, 'old'), { recursive: true });
  [first, belay, executor] = await Promise.all([
    serveLedger('first'),
    project.serve(['planner', 'guard', 'gateway']),
    project.serve(['tool-executor']),
  ]);
  client = await bareClient(urls);
}, FAULT_TIMEOUT.timeout);

afterAll(async () => {
  await client?.close();
  await project?.close();
  await Promise.all([load?.close(), store?.stop(), ...Object.values(nodes ?? {}).map((it) => it.stop())]);
});

describe('two ledgers on three NATS nodes', FAULT_TIMEOUT, () => {
  test('a replica that starts with an old folder does not roll policy back', async () => {
    project.write({
      'agents/payer.yaml': { ...load.files['agents/payer.yaml'], instructions: 'Pay with care.' },
    });
    expect((await project.belay(['publish'], { BELAY_URL: belay.url })).code).toBe(0);
    second = await serveLedger('second', { BELAY_DEFINITIONS: 'old' });
    expect((await belay.get('/api/definitions')).definitions).toMatchObject([{ name: 'payer', version: 2 }]);
  });

  test('a halt placed through one ledger stops claims at both', async () => {
    const grants = await overhear(client, 'belay.work.execution_requested.>');
    const distinct = (field) => new Set(grants.heard.map((work) => work[field])).size;
    freeze(executor);
    startLoad();
    await until(async () => {
      load.burst(2);
      await load.stop();
      await until(() => distinct('runId') === load.accepted.size, 'a grant in every run');
      return distinct('ledger') === 2;
    }, 'both ledgers to have granted a call');
    grants.stop();

    const { haltId } = await belay.post('/api/halts', { tool: 'pay' });
    await sleep(HALT_PROMISE_MS);
    thaw(executor);
    await until(async () => {
      const { queued, inHand } = await workOn(client, 'execution_requested');
      const { runs } = await belay.get('/api/agent-runs');
      return queued + inHand === 0 && runs.every(({ status }) => status !== 'running');
    });
    expect(load.shop.requests).toEqual([]);

    await belay.request('DELETE', `/api/halts/${haltId}`);
    startLoad();
    await judge();
  });

  test('/readyz names a store that is away, and the load outlasts it', async () => {
    const { ids, release } = await load.hold('model');
    await store.kill();
    release();
    for (const process of [first, second, belay])
      expect((await readiness(process, 503)).detail).toContain(store.name);
    expect((await first.request('GET', '/healthz')).status).toBe(200);
    await store.restart();
    await Promise.all([first, second].map((process) => readiness(process, 200)));
    await judge(ids);
  });

  test('the load outlasts the NATS node that leads the work stream', async () => {
    const { config, cluster } = await client.manager.streams.info('BELAY_WORK');
    expect(config.num_replicas).toBe(3);
    const { ids, release } = await load.hold('model');
    const writes = await load.hold('write');
    await nodes[cluster.leader].kill();
    release();
    writes.release();
    await flowing(load);
    await Promise.all([first, second].map((process) => readiness(process, 200)));
    await judge([...ids, ...writes.ids]);
  });

  test('the load outlasts one ledger, and the other publishes every outcome', async () => {
    // Workers ping all ledgers when a ledger has left their request unanswered.
    const pings = client.connection.subscribe('belay.ledger.who.*');
    const held = [];
    await until(async () => {
      held.push(await load.hold('model', 4));
      freeze(first);
      const before = pings.getReceived();
      held.at(-1).release();
      const missed = await until(() => pings.getReceived() > before, 'a ping', 3000).catch(() => false);
      return missed || !thaw(first);
    }, 'the first ledger to be frozen with results in hand');
    await first.kill();
    await flowing(load);
    await load.stop();
    await judge(held.flatMap(({ ids }) => ids));
    await everyOutcome(load, client);
  });
});
