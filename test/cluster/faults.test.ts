// One cluster takes fault after fault under a steady load. Its NATS has the permissions of the operating page.
import { dirname, join } from 'node:path';
import { connect } from '@nats-io/transport-node';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { BELAY, createProject, eventsOf, keySentFor, SERVICES, until } from '../support/belay.ts';
import { createLoad } from '../support/load.ts';
import { documentedConfig, signedInAs, userOf } from '../support/nats-permissions.ts';
import { startNats } from '../support/nats.ts';
import {
  everyOutcome,
  FAULT_TIMEOUT,
  flowing,
  freeze,
  has,
  judged,
  overhear,
  readiness,
  thaw,
  workOn,
} from './fault-fixture.ts';
import { bareClient } from './public-fixture.ts';

const { BelayNats } = await import(join(dirname(BELAY), 'nats.js'));
const quiet = { debug() {}, info() {}, warn() {}, error() {} };

const up = {};
const logs = [];
let nats, load, project, operator, shop;

const urlOf = (user) => signedInAs(nats.url, user);
const judge = (ids) => judged(load, up.gateway, ids);

function launch(service) {
  const env = { BELAY_NATS_URL: urlOf(userOf(service)), BELAY_ACK_WAIT: '1s' };
  const started = project.launch([service], env);
  logs.push(started.output);
  return started;
}

const serve = (service) => project.ready(launch(service));

async function replace(service) {
  await up[service].kill();
  up[service] = await serve(service);
}

/** The first event of a type about a claim's call, once there is one. */
function recorded({ runId, callId }, type, matches = (_event) => true) {
  const find = (run) => eventsOf(run, type).find((event) => event.callId === callId && matches(event));
  return up.gateway.reaching(runId, find).then(find);
}

/** Leaves an executor frozen between claims and their answers, by holding the ledger while it asks. Gives the claims. */
async function freezeAfterClaims(executor) {
  freeze(executor);
  load.burst(3);
  await until(async () => (await workOn(operator, 'execution_requested')).queued >= 2);
  freeze(up.ledger);
  const claims = await overhear(operator, 'belay.ledger.one.*.claim_call');
  thaw(executor);
  // An executor that has already found the ledger silent pings all ledgers, and sends no claim.
  await until(() => claims.heard.length > 0, 'a claim', 3000).catch(() => {});
  freeze(executor);
  thaw(up.ledger);
  claims.stop();
  const unsent = [];
  for (const claim of claims.heard) {
    await recorded(claim, 'tool_called');
    const key = keySentFor(await up.gateway.trajectory(claim.runId), claim.callId);
    if (!load.shop.requests.some(({ headers }) => headers['idempotency-key'] === key)) unsent.push(claim);
  }
  return unsent;
}

/** The ledger dies with model replies, tool results and new intents unread. Gives the intents concerned. */
async function killWithResultsOnTheWay(ledger, replies) {
  const writes = await load.hold('write');
  freeze(ledger);
  // A last reply goes straight to the ledger, unless the planner has found it silent, and then it pings all ledgers.
  const answers = ['any.check_answer', 'one.*.record_answer', 'who.record_answer'].map((to) =>
    operator.connection.subscribe(`belay.ledger.${to}`),
  );
  await operator.connection.flush();
  const ids = load.burst(2);
  writes.release();
  replies.release();
  await until(() => answers.reduce((sum, it) => sum + it.getReceived(), 0) >= replies.ids.length);
  await ledger.kill();
  for (const subscription of answers) subscription.unsubscribe();
  return [...ids, ...writes.ids, ...replies.ids];
}

beforeAll(async () => {
  // So small that long replies travel in pieces, which needs permissions of its own.
  nats = await startNats({ config: `${documentedConfig()}max_payload: 8192` });
  load = await createLoad();
  project = createProject(load.files);
});

afterAll(async () => {
  await Promise.all([shop?.close(), operator?.close()]);
  await project?.close();
  await Promise.all([load?.close(), nats?.stop()]);
});

describe('a cluster under load', FAULT_TIMEOUT, () => {
  test('starts in reverse order, with NATS last', async () => {
    await nats.kill();
    const started = {};
    for (const service of SERVICES.toReversed()) {
      started[service] = launch(service);
      await until(() => started[service].output.stderr.includes('Waiting for NATS'), `${service} to wait`);
    }
    freeze(started.ledger);
    await nats.restart();
    up.gateway = await project.ready(started.gateway);
    expect((await readiness(up.gateway, 503)).detail).toContain('No ledger answered');
    thaw(started.ledger);
    for (const service of SERVICES) up[service] = await project.ready(started[service]);

    operator = await bareClient(nats.url, { user: 'ledger', pass: 'ledger-secret' });
    shop = new BelayNats({ url: urlOf('shop'), logger: quiet });
    load.start(
      (intent) => up.gateway.submit(intent),
      (intent) => shop.submit(intent),
    );
    await flowing(load);
    await judge();
  });

  test('survives a planner killed during model calls', async () => {
    const { ids, release } = await load.hold('model');
    await replace('planner');
    release();
    await judge(ids);
    for (const id of ids) expect(load.modelCallsOf(id)).toBeGreaterThan(3);
  });

  test('survives a guard killed with replies in hand, and pays for none of them twice', async () => {
    const { ids, release } = await load.hold('model');
    freeze(up.guard);
    release();
    await until(async () => (await workOn(operator, 'check_requested')).queued > 0, 'a reply to be stored');
    await replace('guard');
    await judge(ids);
    for (const id of ids) expect(load.modelCallsOf(id)).toBe(3);
  });

  test('survives a gateway killed with requests unanswered', async () => {
    freeze(up.gateway);
    const ids = load.burst(4);
    await until(() => ids.some((id) => load.accepted.has(id)), 'those sent by NATS to get past it');
    await replace('gateway');
    await judge(ids);
  });

  test('survives its only ledger killed with results on their way to it', async () => {
    const ids = await killWithResultsOnTheWay(up.ledger, await load.hold('model'));
    up.ledger = await serve('ledger');
    await judge(ids);
  });

  test('survives an executor killed during writes, and asks a person about them', async () => {
    const { ids, release } = await load.hold('write');
    await replace('tool-executor');
    release();
    expect((await judge(ids)).filter(has('approval_decided'))).toHaveLength(ids.length);
  });

  test('survives an executor paused past its deadlines, which then starts nothing late', async () => {
    const paused = up['tool-executor'];
    const { ids, release } = await load.hold('write');
    const unstarted = await until(async () => {
      const claims = await freezeAfterClaims(paused);
      if (claims.length > 0) return claims;
      thaw(paused);
      await flowing(load);
    }, 'the executor to be frozen with claims unanswered');
    release();
    up['tool-executor'] = await serve('tool-executor');
    for (const claim of unstarted) await recorded(claim, 'tool_uncertain');

    thaw(paused);
    for (const claim of unstarted) {
      const { error } = await recorded(claim, 'tool_attempt_failed', ({ effect }) => effect === 'none');
      expect(error).toContain('not started');
    }
    await judge(ids);
    expect(await paused.stop()).toBe(0);
  });

  test('survives a wipe of NATS with work queued and in hand, and says that it is not ready meanwhile', async () => {
    const { ids, release } = await load.hold('model');
    freeze(up.guard);
    await until(async () => (await workOn(operator, 'check_requested')).queued >= 2);
    await nats.kill();
    thaw(up.guard);
    await until(async () => /connection to NATS .* is lost/.test((await readiness(up.gateway, 503)).detail));
    release();
    await nats.restart({ wipe: true });
    await flowing(load);
    await judge(ids);
  });

  test('survives one of two ledgers killed, on one SQLite file', async () => {
    // A run's workers answer the ledger that announced its work, so these belong to the first.
    const held = await load.hold('model');
    const first = up.ledger;
    up.ledger = await serve('ledger');
    await flowing(load);
    await judge(await killWithResultsOnTheWay(first, held));
  });

  test('loses nothing when a ledger is replaced by SIGTERM, and has published every outcome', async () => {
    const { ids, release } = await load.hold('model');
    const old = up.ledger;
    up.ledger = await serve('ledger');
    release();
    expect(await old.stop()).toBe(0);
    await flowing(load, 3);
    await load.stop();
    await judge(ids);
    await everyOutcome(load, operator);
  });

  test('has a judge who notices a repeated write', async () => {
    await fetch(load.shop.url, { method: 'POST', body: JSON.stringify({ id: 'load-0', step: 1 }) });
    await expect(judge()).rejects.toMatchObject({ actual: { intentId: 'load-0', writes: [0, 1, 1] } });
  });
});

describe('the documented permissions', () => {
  test('refused the services nothing, through all those faults', () => {
    expect(logs.flatMap(({ stderr }) => stderr.match(/.*Permissions Violation.*/gi) ?? [])).toEqual([]);
  });

  test('let an outside service consume outcomes and follow events', async () => {
    const heard = new Set();
    await shop.consumeOutcomes(
      { durable: 'shop', definition: 'payer' },
      ({ runId }) => void heard.add(runId),
    );
    await until(() => heard.size === load.accepted.size);
    const run = await shop.submit({ definition: 'payer', intent: 'followed' });
    const types = [];
    for await (const { type } of shop.followRun(run)) types.push(type);
    expect([types[0], types.at(-1)]).toEqual(['run_started', 'run_ended']);
  });

  test.for([
    ['shop', 'belay.ledger.any.list_keys'],
    ['shop', 'belay.outcomes.payer.made-up'],
    ['shop', '$JS.API.STREAM.INFO.BELAY_WORK'],
    ['worker', 'belay.outcomes.payer.made-up'],
    ['worker', 'belay.work.plan_requested.default.made-up'],
    ['worker', '$JS.API.STREAM.INFO.BELAY_INTENTS'],
  ])('keep %s from publishing on %s', async ([user, subject], { onTestFinished }) => {
    const inboxPrefix = user === 'worker' ? '_INBOX.belay' : undefined;
    const connection = await connect({ servers: nats.url, user, pass: `${user}-secret`, inboxPrefix });
    onTestFinished(() => connection.close());
    await expect(connection.request(subject, '{}', { timeout: 50_000 })).rejects.toThrow(
      /Permissions Violation for Publish/,
    );
  });

  test("keep the services' replies from an outside service that listens to every inbox", async () => {
    const connection = await connect({ servers: nats.url, user: 'shop', pass: 'shop-secret' });
    const heard = [];
    connection.subscribe('_INBOX.>', { callback: (_, { subject }) => void heard.push(subject) });
    await connection.flush();
    await up.gateway.get('/api/agent-runs');
    operator.connection.publish('_INBOX.last');
    await until(() => heard.includes('_INBOX.last'));
    await connection.close();
    expect(heard.filter((subject) => subject.startsWith('_INBOX.belay.'))).toEqual([]);
  });
});
