// The built command on the KurrentDB double. No real server is involved.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, it } from 'vitest';
import { api, BELAY, createProject, eventsOf, settingsFor, until } from '../support/belay.ts';
import { startKurrentDouble } from '../support/kurrent-double/index.ts';
import { startModelServer } from '../support/model-server.ts';
import { json, startToolServer } from '../support/tool-server.ts';

/** An agent that pays once, with approval, if it is told to. */
async function setUp(onTestFinished, doubleOptions = {}) {
  const model = await startModelServer(({ messages }) => {
    const { role, content } = messages.at(-1)!;
    if (content.includes('ramble')) return { text: 'x'.repeat(150_000) };
    if (content.includes('payroll'))
      return {
        calls: Array.from({ length: 24 }, (_, n) => ({ name: 'pay', args: { n, memo: 'x'.repeat(60_000) } })),
      };
    return role === 'user' && content.includes('pay')
      ? { calls: [{ name: 'pay', args: {} }] }
      : { text: 'Done.' };
  });
  const bank = await startToolServer(() => json({ paid: true }));
  const double = await startKurrentDouble(doubleOptions);
  const project = createProject({
    'belay.yaml': { ...settingsFor(model), budgets: { payments: { limit: 2, per: 'total' } } },
    'tools/pay.yaml': {
      name: 'pay',
      description: 'Pay.',
      input: { type: 'object' },
      http: { method: 'POST', url: bank.url },
    },
    'agents/clerk.yaml': { name: 'clerk', instructions: 'Help.', tools: ['pay'] },
    'agents/payer.yaml': {
      name: 'payer',
      instructions: 'Pay.',
      tools: [{ name: 'pay', authority: 'auto', spend: [{ budget: 'payments', amount: '1' }] }],
    },
  });
  onTestFinished(async () => {
    await project.close();
    await Promise.all([model.close(), bank.close(), double.stop()]);
  });
  return { project, double, bank, onKurrent: { BELAY_STORE_URL: double.url } };
}

/** Starts a command that the test does not wait for. */
function begin({ dir, environment }, args, env, onTestFinished) {
  const child = spawn(process.execPath, [BELAY, ...args], { cwd: dir, env: { ...environment, ...env } });
  const exited = once(child, 'close');
  const kill = (signal = 'SIGKILL') => (child.kill(signal), exited);
  onTestFinished(() => kill());
  const command = { stdout: '', stderr: '', kill };
  child.stdout.on('data', (text) => (command.stdout += text));
  child.stderr.on('data', (text) => (command.stderr += text));
  return command;
}

async function approveAndFinish(server, runId) {
  const { approvals } = await server.get(`/api/approvals?runId=${runId}`);
  await server.post(`/api/approvals/${approvals[0].approvalId}`, { decision: 'approve' });
  return server.ended(runId);
}

describe.concurrent('on the KurrentDB double', { timeout: 180_000 }, () => {
  it('takes a step whose requests for approval are more than one append may hold', async ({
    expect,
    onTestFinished,
  }) => {
    const { project, onKurrent } = await setUp(onTestFinished);
    const server = await project.serve([], onKurrent);
    const { runId } = await server.submit({ definition: 'clerk', intent: 'payroll' });
    await until(async () => (await server.get('/api/agent-runs')).runs[0].status !== 'running');
    const run = await server.trajectory(runId);
    expect([run.status, eventsOf(run, 'approval_requested').length]).toEqual(['waiting', 24]);
    expect(await server.get(`/api/agent-runs/${runId}/replay`)).toMatchObject({
      verdicts: 24,
      difference: null,
    });
  });

  it('waits for the server, runs, and loses nothing to time-outs or restarts', async ({
    expect,
    onTestFinished,
  }) => {
    const { project, double, bank, onKurrent } = await setUp(onTestFinished, { maxAppendBytes: 100_000 });
    await double.stop();
    const first = begin(project, ['serve', '--json'], onKurrent, onTestFinished);
    await until(() => first.stderr.includes(`Waiting for the store: KurrentDB at 127.0.0.1:${double.port}`));
    const impatient = begin(project, ['serve'], onKurrent, onTestFinished);
    await until(() => impatient.stderr.includes('Waiting for the store'));
    expect(await impatient.kill('SIGTERM')).toEqual([0, null]);
    await double.start();
    await until(() => first.stdout.includes('\n'));
    const before = api(JSON.parse(first.stdout).url);

    const timedOut = new Set();
    double.faultOf = ({ events: [{ id }] }) => (timedOut.has(id) ? undefined : timedOut.add(id) && 'timeout');
    const done = await before.run({ definition: 'clerk', intent: 'hello' });
    expect(done.status).toBe('completed');
    expect(double.log.streams.get(`run-${done.runId}`).map(({ data }) => JSON.parse(data))).toEqual(
      done.events,
    );
    const waiting = await before.run({ definition: 'clerk', intent: 'pay' });
    const tooLarge = await before.request('POST', '/api/agent-runs', {
      definition: 'clerk',
      intent: 'hello',
      input: { text: 'x'.repeat(150_000) },
    });
    expect(tooLarge.status).toBe(400);
    expect(JSON.stringify(tooLarge.body)).toContain('takes no append over 100000 bytes');

    expect(await before.run({ definition: 'clerk', intent: 'ramble' })).toMatchObject({
      status: 'failed',
      fault: 'runtime',
      outcome: expect.stringContaining('takes no append over 100000 bytes'),
    });

    await first.kill();
    renameSync(join(project.dataDir, 'naming.key'), join(project.dir, 'kept.key'));
    rmSync(project.dataDir, { recursive: true });
    await expect(project.serve([], onKurrent)).rejects.toThrow('This store needs the naming key');
    const after = await project.serve([], { ...onKurrent, BELAY_NAMING_KEY_FILE: 'kept.key' });
    expect(await after.trajectory(done.runId)).toEqual(done);
    await double.stop();
    await until(async () => (await after.request('GET', '/readyz')).status === 503);
    await double.start();
    await until(async () => (await after.request('GET', '/readyz')).status === 200);
    expect((await approveAndFinish(after, waiting.runId)).status).toBe('completed');
    expect(bank.requests).toHaveLength(1);
    expect(await after.stop()).toBe(0);
  });

  it("pays nothing more once a budget's stream is deleted, and ends each run with the cause", async ({
    expect,
    onTestFinished,
  }) => {
    const { project, double, bank, onKurrent } = await setUp(onTestFinished);
    const pay = (server) => server.run({ definition: 'payer', intent: 'pay' });
    const before = await project.serve([], onKurrent);
    for (const run of [await pay(before), await pay(before)]) expect(run.status).toBe('completed');
    await before.stop();
    const budget = [...double.log.streams.keys()].find((name) => name.startsWith('budget-'));
    double.log.truncate(budget);

    const after = await project.serve([], onKurrent);
    const failed = { status: 'failed', outcome: expect.stringContaining(`has deleted the stream ${budget}`) };
    expect([await pay(after), await pay(after)]).toMatchObject([failed, failed]);
    expect(bank.requests).toHaveLength(2);
  });

  it('copies a SQLite store, killed midway and resumed, and a waiting run goes on', async ({
    expect,
    onTestFinished,
  }) => {
    const { project, double, bank, onKurrent } = await setUp(onTestFinished);
    const copy = ['store', 'copy', '--json', '--to', double.url];
    const onSqlite = await project.serve();
    const runs = [];
    for (const intent of [{ intent: 'hello', input: { text: 'é'.repeat(200_000) } }, { intent: 'pay' }]) {
      runs.push(await onSqlite.run({ definition: 'clerk', ...intent }));
    }
    const listed = await onSqlite.get('/api/agent-runs');
    expect(await project.belay(copy)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('is in use'),
    });
    await onSqlite.stop();

    const midway = `run-${runs[0].runId}`;
    double.faultOf = ({ stream }) => (stream === midway ? 'silence' : undefined);
    const killed = begin(project, copy, {}, onTestFinished);
    await until(() => double.log.streams.has(midway));
    await killed.kill();
    double.faultOf = () => undefined;
    await expect(project.serve([], onKurrent)).rejects.toThrow('unfinished copy');

    const resumed = await project.belay(['store', 'copy', '--json'], onKurrent);
    const { events, copied } = JSON.parse(resumed.stdout);
    expect(copied).toBeGreaterThan(0);
    expect(copied).toBeLessThan(events);
    await expect(project.serve()).rejects.toThrow('was copied to another store');

    const server = await project.serve([], onKurrent);
    expect(await Promise.all(runs.map(({ runId }) => server.trajectory(runId)))).toEqual(runs);
    expect(await server.get('/api/agent-runs')).toEqual(listed);
    expect(double.log.streams.get('store').map(({ type }) => type)).toEqual([
      'store_created',
      'naming_key_set',
    ]);
    expect((await approveAndFinish(server, runs[1].runId)).status).toBe('completed');
    expect(bank.requests).toHaveLength(1);

    expect(await project.belay(copy)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('different history'),
    });
    expect(double.log.streams.get('copy').map(({ type }) => type)).toEqual(['copy_started', 'copy_finished']);
  });
});
