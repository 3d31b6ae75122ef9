// Client commands against one running server.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { BELAY, createProject, settingsFor, until } from '../support/belay.ts';
import { startModelServer } from '../support/model-server.ts';
import { hang, json, startToolServer } from '../support/tool-server.ts';

const HOSTILE = 'red\u001B[31m\u009B2J\rgone\u202Etxt';
const LARGE = `start ${'x'.repeat(600_000)} end`;

let model, tool, project, server;

beforeAll(async () => {
  model = await startModelServer(({ messages }) => {
    const last = messages.at(-1)!;
    if (last.role === 'tool') return { text: `Done. ${HOSTILE}` };
    return { calls: [{ name: 'fetch', args: { what: last.content!.split('\n')[0] } }] };
  });
  tool = await startToolServer(({ body: { what } }) =>
    what === 'hang' ? hang() : json(what === 'large' ? LARGE : HOSTILE),
  );
  project = createProject({
    'belay.yaml': settingsFor(model, {}, { budgets: { fetches: { limit: 100, per: 'total' } } }),
    'tools/fetch.yaml': {
      name: 'fetch',
      description: 'Fetch.',
      scope: 'runs:fetch',
      timeout: '10m',
      input: { type: 'object', properties: { what: { type: 'string' } } },
      http: { method: 'POST', url: tool.url },
    },
    'agents/helper.yaml': {
      name: 'helper',
      instructions: 'Help.',
      tools: [{ name: 'fetch', authority: 'auto' }],
    },
    'agents/spender.yaml': {
      name: 'spender',
      instructions: 'Spend.',
      tools: [{ name: 'fetch', authority: 'auto', spend: [{ budget: 'fetches', amount: 2.5 }] }],
    },
  });
  server = await project.serve();
});

afterAll(async () => {
  await project?.close();
  await Promise.all([model?.close(), tool?.close()]);
});

const asJson = async (args, env?) => JSON.parse((await project.belay([...args, '--json'], env)).stdout);

function start(args, { dir, environment } = project) {
  const child = spawn(process.execPath, [BELAY, ...args], { cwd: dir, env: environment });
  onTestFinished(() => void child.kill('SIGKILL'));
  const output = { stdout: '', stderr: '' };
  child.stdout.on('data', (data) => (output.stdout += data));
  child.stderr.on('data', (data) => (output.stderr += data));
  return { child, output, exited: once(child, 'close').then(([code]) => code) };
}

describe('runs', () => {
  it('passes the options on, and repeats the outcome for the same id', async () => {
    const args = [
      'run',
      'helper',
      'go',
      '--id',
      'once',
      '--thread',
      't',
      '--on-behalf-of',
      'ann',
      '--input',
      '{"n":1}',
      '--metadata',
      '{"m":2}',
    ];
    const summary = await asJson(args);
    const { events, ...stored } = await server.trajectory(summary.runId);
    expect(summary).toEqual(stored);
    expect(events.slice(0, 2)).toMatchObject([
      { intentId: 'once', thread: 't', onBehalfOf: 'ann', metadata: { m: 2 } },
      { input: { n: 1 } },
    ]);
    expect(await asJson(args)).toEqual(summary);
    expect(await asJson(['runs', '--thread', 't'])).toEqual({ runs: [summary], nextCursor: null, total: 1 });
  });

  it('lets no foreign text control the terminal', async () => {
    const run = await project.belay(['run', 'helper', HOSTILE]);
    const runId = /^Run (\w+)/.exec(run.stdout)![1];
    const views = [['show', runId], ['show', runId, '--full'], ['show', runId, '--json'], ['runs']];
    for (const { stdout } of [run, ...(await Promise.all(views.map((args) => project.belay(args))))]) {
      expect(stdout).toContain('red\\u001b[31m');
      expect(stdout).not.toMatch(/[^\P{Cc}\n]|\p{Bidi_Control}/u);
    }
  });

  it('shortens a long value, gives it whole with --full, and is quiet if the reader leaves', async () => {
    const { runId } = await server.run({ definition: 'helper', intent: 'large' });
    expect((await project.belay(['show', runId])).stdout.length).toBeLessThan(5000);
    const { stdout } = await project.belay(['show', runId, '--full']);
    expect(stdout.includes(LARGE)).toBe(true);
    expect(stdout.slice(-100)).toMatch(/\ncompleted .*\n$/);

    const { child, output, exited } = start(['show', runId, '--full']);
    child.stdout.once('data', () => child.stdout.destroy());
    expect([await exited, output.stderr]).toEqual([0, '']);
  });

  it('shows steps as they happen, and cancels at Ctrl-C', async () => {
    const { child, output, exited } = start(['run', 'helper', 'hang']);
    await until(() => output.stdout.includes('tool_called'));
    child.kill('SIGINT');
    expect(await exited).toBe(1);
    expect(output.stdout).toMatch(/\ncancelled .*\n(.*\n)*unmet: the effect of fetch .* is unknown/);
  });

  it('cancels a run, but not one that has completed', async () => {
    const open = await server.submit({ definition: 'helper', intent: 'hang' });
    expect(await asJson(['cancel', open.runId, '--reason', 'enough'])).toMatchObject({
      status: 'cancelled',
      outcome: expect.stringContaining('enough'),
    });
    const done = await server.run({ definition: 'helper', intent: 'go' });
    expect(await project.belay(['cancel', done.runId])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('already ended as completed'),
    });
  });
});

describe('governance', () => {
  it('halts and resumes', async () => {
    const { haltId } = await asJson(['halt', '--definition', 'helper', '--reason', 'audit']);
    expect((await project.belay(['halt', '--list'])).stdout).toMatch(/the definition helper .* audit/);
    const parked = await project.belay(['run', 'helper', 'go', '--json']);
    expect(parked).toMatchObject({ code: 1, stderr: expect.stringContaining(`belay resume ${haltId}`) });

    expect(await project.belay(['resume'])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(haltId),
    });
    expect(await asJson(['resume', '--definition', 'helper'])).toMatchObject({ halts: [{ haltId }] });
    expect((await server.ended(JSON.parse(parked.stdout).runId)).status).toBe('completed');
  });

  it('refuses a halt on a misspelt name, unless it is forced', async () => {
    expect(await project.belay(['halt', '--tool', 'fetsh'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('No definition has a tool named "fetsh". Did you mean "fetch"?'),
    });

    const { haltId } = await asJson(['halt', '--tool', 'fetsh', '--force']);
    expect(await asJson(['resume', '--all'])).toMatchObject({ halts: [{ haltId, tool: 'fetsh' }] });
  });

  it('creates, lists and revokes a key', async () => {
    const { stdout } = await project.belay([
      'keys',
      'create',
      'reader',
      '--scope',
      'runs:read,outcomes:write',
    ]);
    const env = { BELAY_KEY: stdout.trim() };
    expect((await project.belay(['runs'], env)).code).toBe(0);
    expect(await project.belay(['halt'], env)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('admin'),
    });

    const { keys } = await asJson(['keys']);
    expect(keys).toMatchObject([{ name: 'reader', scopes: ['runs:read', 'outcomes:write'] }]);
    expect(await asJson(['keys', 'revoke', keys[0].keyId])).toMatchObject({ revokedBy: 'admin' });
    expect(await project.belay(['runs'], env)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('revoked'),
    });
  });

  it('warns of a key that is tied to no published definition', async () => {
    const made = await project.belay([
      'keys',
      'create',
      'early',
      '--scope',
      'runs:read',
      '--definition',
      'helpr',
      '--force',
    ]);

    expect(made).toMatchObject({ code: 0, stdout: expect.stringMatching(/^bly_\S+\n$/) });
    expect(made.stderr).toContain('no definition named "helpr" is published.');
  });

  it('refuses a misspelt scope, and makes no key', async () => {
    const before = await server.get('/api/keys');
    const result = await project.belay(['keys', 'create', 'typist', '--scope', 'runs:fetch,run:read']);

    expect(result).toEqual({ code: 2, stdout: '', stderr: expect.stringContaining('mean runs:read?') });
    expect(await server.get('/api/keys')).toEqual(before);
  });

  it("accepts a published tool's scope, though it resembles one of Belay's own", async () => {
    const made = await asJson(['keys', 'create', 'fetcher', '--scope', 'runs:fetch']);
    expect(made.scopes).toEqual(['runs:fetch']);
  });

  it.each([
    ['--json budgets', ['budgets', 'nextCursor']],
    ['--json keys list', ['keys']],
    ['keys --json list', ['keys']],
    ['projections --json status', ['projections']],
  ])('takes `belay %s`', async (line, fields) => {
    const { code, stdout } = await project.belay(line.split(' '));
    expect([code, Object.keys(JSON.parse(stdout))]).toEqual([0, fields]);
  });

  it('shows what is left of a budget', async () => {
    await server.run({ definition: 'spender', intent: 'go' });
    expect((await project.belay(['budgets'])).stdout).toMatch(/^fetches .* 100 +2\.5 +97\.5$/m);
  });

  it('lifts with --all only the halts that a confined key may lift', async () => {
    const { haltId } = await server.post('/api/halts', { tool: 'fetch' });
    const own = await server.post('/api/halts', { definition: 'helper' });
    const { key } = await server.post('/api/keys', {
      name: 'helper-admin',
      scopes: ['admin'],
      definition: 'helper',
    });
    const confined = await project.belay(['resume', '--all', '--json'], {
      BELAY_URL: server.url,
      BELAY_KEY: key,
    });
    expect([JSON.parse(confined.stdout), confined.stderr]).toEqual([
      { halts: [own] },
      expect.stringContaining('Still halted: the tool fetch.'),
    ]);
    await server.request('DELETE', `/api/halts/${haltId}`);
  });
});

describe('finding a server', () => {
  it('uses the one on BELAY_PORT only if it knows the key', async () => {
    await server.run({ definition: 'helper', intent: 'go' });
    const elsewhere = { BELAY_DATA: 'elsewhere', BELAY_PORT: new URL(server.url).port };
    expect((await asJson(['runs'], elsewhere)).runs).not.toEqual([]);
    const stranger = await project.belay(['runs'], { ...elsewhere, BELAY_ADMIN_KEY: 'another' });
    expect(stranger).toMatchObject({ code: 2, stderr: expect.stringContaining('There is no store') });
  });

  it('serve says where it listens and where the key is, and stops at SIGTERM', async () => {
    const own = createProject({}, { BELAY_ADMIN_KEY: undefined });
    onTestFinished(() => own.close());
    const { child, output, exited } = start(['serve'], own);
    await until(() => output.stdout.includes('admin key'));
    expect(output.stdout).toMatch(
      /^Belay is listening on http:\/\/127\.0\.0\.1:\d+\n.*#code=.*\n.*admin\.key\n$/,
    );
    expect(output.stdout + output.stderr).not.toContain(
      readFileSync(join(own.dataDir, 'admin.key'), 'utf8').trim(),
    );
    child.kill('SIGTERM');
    expect(await exited).toBe(0);
  });
});
