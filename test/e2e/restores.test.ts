import { copyFileSync, cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { until } from '../support/belay.ts';
import { startNats } from '../support/nats.ts';
import { createScripted, gate } from '../support/scripted.ts';

let scripted, project, bank, runId;
const inData = (file) => join(project.dataDir, file);
const inProject = (file) => join(project.dir, file);
const halts = async () => JSON.parse((await project.belay(['halt', '--list', '--json'])).stdout).halts;

function restore() {
  for (const file of ['events.db-wal', 'events.db-shm']) rmSync(inData(file), { force: true });
  copyFileSync(inProject('backup.db'), inData('events.db'));
}

// The backup holds a run that has yet to pay, and that paid afterwards.
beforeAll(async () => {
  scripted = await createScripted(undefined, { BELAY_SEAL_EVERY: '100ms' });
  ({ project } = scripted);
  bank = scripted.endpoint();
  const backedUp = gate();
  const pay = { calls: [bank.call('write')] };
  const script = scripted.script([() => backedUp.opened.then(() => pay), { text: 'Done.' }, pay]);
  const belay = await project.serve();
  ({ runId } = await belay.submit(script.intent));
  await script.asked();
  new Database(inData('events.db')).exec(`VACUUM INTO '${inProject('backup.db')}'`).close();
  backedUp.open();
  await belay.ended(runId);
  await belay.stop();
  cpSync(inData('last-seal.json'), inProject('other-ledger.json'));
});
afterAll(() => scripted.close());

test('a restored store is halted before it pays again, says why, and goes on at `belay resume`', async () => {
  restore();
  let belay = await project.serve();
  const run = await belay.reaching(runId, ({ status }) => status !== 'running');
  expect([run.waitingFor, bank.requests.length]).toEqual(['halt', 1]);
  const why = /restored from a backup.*belay resume/;
  expect(belay.output.stderr).toMatch(why);
  expect((await project.belay(['halts'])).stdout).toMatch(why);

  await belay.stop();
  expect((await project.belay(['verify'])).stdout).toContain('is no longer in the store');
  belay = await project.serve();
  expect((await belay.get('/api/halts')).halts).toHaveLength(1);

  await belay.post(`/api/agent-runs/${runId}/cancel`);
  expect(await project.belay(['resume'])).toMatchObject({ code: 0 });
  await until(async () => (await project.belay(['verify'])).code === 0, 'a new seal');
  await belay.stop();
  expect([await halts(), bank.requests.length]).toEqual([[], 1]);
});

test('another ledger that comes back later does not halt for the same restore', async () => {
  cpSync(inProject('other-ledger.json'), inData('last-seal.json'));
  expect(await halts()).toEqual([]);
});

test('each restore halts `belay run` too, and can be accepted with no server up', async () => {
  restore();
  const { tag, requests } = scripted.script();
  const ran = await project.belay(['run', 'agent', tag]);
  expect([ran.code, requests.length, bank.requests.length]).toEqual([1, 0, 1]);
  expect(ran.stdout + ran.stderr).toContain('restored from a backup');

  await project.belay(['resume']);
  expect(await halts()).toEqual([]);
  expect(await project.belay(['verify'])).toMatchObject({ code: 0 });

  restore();
  expect(await halts()).toHaveLength(1);
});

test('an intent that is sent again after a restore makes its write with the same Idempotency-Key', async () => {
  const shop = scripted.endpoint();
  const pay = { calls: [shop.call('write')] };
  const { intent } = scripted.script([pay, { text: 'Done.' }, pay], { id: 'order-1' });

  for (let restores = 0; restores < 2; restores++) {
    restore();
    const belay = await project.serve();
    await belay.post(`/api/agent-runs/${runId}/cancel`);
    await project.belay(['resume']);
    expect(await belay.run(intent)).toMatchObject({ status: 'completed' });
    await belay.stop();
  }

  const [first, second] = shop.requests.map(({ headers }) => headers['idempotency-key']);
  expect([first, second]).toEqual([expect.any(String), first]);
});

test('on NATS, a restored store sends nothing until the halt is lifted', async () => {
  const nats = await startNats();
  onTestFinished(() => nats.stop());
  const serve = () => project.serve(['ledger', 'gateway'], { BELAY_NATS_URL: nats.url });
  restore();

  // A ledger that stops sends all that it may first.
  await (await serve()).stop();
  expect(outboxCheckpoints()).toBe(0);

  await serve();
  await project.belay(['resume']);
  await until(() => outboxCheckpoints() > 0);
});

function outboxCheckpoints() {
  const database = new Database(inData('events.db'), { readonly: true });
  const count = database.prepare(`SELECT count(*) FROM records WHERE type = 'outbox_moved'`).pluck().get();
  database.close();
  return count;
}
