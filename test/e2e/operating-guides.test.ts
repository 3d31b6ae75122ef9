// The examples of the operating guides and the reference, on one project and server. The tests build on each other.
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { api, BELAY, createProject, until } from '../support/belay.ts';
import { examplesIn } from '../support/doc-examples.ts';
import { inShell, serverIn, textsUnder } from '../support/doc-shell.ts';

let model, project, belay, runId;

const read = (file) => readFileSync(join(project.dir, file), 'utf8');
const attempt = (example, more = {}) =>
  inShell(project, example, { 'http://127.0.0.1:7400': belay.url, '<runId>': runId, ...more });

async function run(example, more = {}) {
  const { stdout, stderr, failed } = await attempt(example, more);
  expect(failed, stderr).toEqual([]);
  return stdout;
}

async function serve() {
  const { services, env } = serverIn(textsUnder('guides/deploying', 'Deploying')[0]);
  const server = await project.serve(services, env);
  belay = { ...server, ...api(server.url, read('.belay/admin.key').trim()) };
}

/** Answers as Ollama does, with the window that the doctor's example reports. */
async function startModel() {
  const server = createServer((request, response) => {
    const models = [{ name: 'small:latest', context_length: 4096 }];
    const choices = [{ message: { role: 'assistant', content: 'Hello.' }, finish_reason: 'stop' }];
    response.setHeader('content-type', 'application/json');
    response.end(JSON.stringify(request.url === '/api/ps' ? { models } : { choices }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server;
}

beforeAll(async () => {
  model = await startModel();
  const baseUrl = `http://127.0.0.1:${model.address().port}/v1`;
  const agents = examplesIn('docs/guides/privacy.md').filter(({ file }) => file);
  project = createProject(
    {
      'belay.yaml': {
        models: { default: { model: 'small', baseUrl, stream: false, contextWindow: 32_000 } },
      },
      'agents/assistant.yaml': { name: 'assistant', instructions: 'Help.' },
      ...Object.fromEntries(agents.map(({ file, text }) => [file, text])),
    },
    { BELAY_ADMIN_KEY: undefined, BELAY_STORE_URL: undefined },
  );
  await serve();
});

afterAll(async () => {
  await project?.close();
  model?.close();
});

test('HTTP API: the first request completes a run, and a narrow API key gets the error that is shown', async () => {
  const summary = JSON.parse(await run(textsUnder('reference/http', 'HTTP API')[0]));
  expect(summary).toMatchObject({ intentId: 'greeting-1', status: 'completed' });
  ({ runId } = summary);

  const { key } = await belay.post('/api/keys', { name: 'ci', scopes: ['runs:read'] });
  const { body } = await belay.request(
    'POST',
    '/api/agent-runs',
    { definition: 'assistant', intent: 'x' },
    key,
  );
  expect(body).toEqual(JSON.parse(textsUnder('reference/http', 'Errors')[0]));
});

test('Command line: runs, lists and chats', async () => {
  expect(await run(textsUnder('reference/cli', 'Command line')[0])).toMatch(/completed[^]*"title": ?"hello"/);
  expect(await run(`echo Hi | ${textsUnder('reference/cli', 'Chatting in the terminal')[0]}`)).toContain(
    'Hello.',
  );
});

test('SDK: the client waits for one run, and follows another', async () => {
  const installed = join(project.dir, 'node_modules/belay-harness');
  mkdirSync(installed, { recursive: true });
  writeFileSync(join(installed, 'package.json'), '{"type": "module", "main": "index.js"}');
  writeFileSync(join(installed, 'index.js'), `export * from '${join(BELAY, '../index.js')}';`);
  writeFileSync(join(project.dir, 'hello.mjs'), textsUnder('reference/sdk', 'BelayClient')[0]);

  const printed = await run(`BELAY_URL=${belay.url} BELAY_KEY=$(cat .belay/admin.key) node hello.mjs`);
  expect(printed).toMatch(/^Hello\.\n0 run_started\n[^]* run_ended\n$/);
});

test('Operating and Monitoring: the server is ready, and has the metrics of the tables', async () => {
  const [ask, answer] = textsUnder('guides/operating', 'Operating');
  expect(JSON.parse(await run(ask))).toEqual(JSON.parse(answer));

  const metrics = await run(textsUnder('guides/telemetry', 'Monitoring')[0]);
  const page = readFileSync(new URL('../../docs/guides/telemetry.md', import.meta.url), 'utf8');
  expect(new Set(metrics.match(/(?<=^# TYPE )belay_\w+/gm))).toEqual(new Set(page.match(/(?<=`)belay_\w+/g)));
});

test('Checking a deployment: the doctor prints the findings that are shown', async () => {
  const [commands, findings] = textsUnder('guides/doctor', 'Checking a deployment');
  const { stdout, failed } = await attempt(commands);

  expect(failed).toHaveLength(2);
  const printed = stdout.replaceAll(/\S+\/definitions/g, '/app/definitions').split('\n');
  expect(printed).toEqual(expect.arrayContaining(findings.split('\n')));
});

test('Auditing: an export and the store verify, and the seal key can be replaced', async () => {
  const [give, check] = textsUnder('guides/audit', 'Give an auditor one run');
  await run(give);
  const signer = read('signer.pub').trim();
  expect(await run(check)).toContain(`by ${signer}`);
  expect(await run(textsUnder('guides/audit', 'Auditing')[0])).toContain(`by ${signer}`);

  expect((await run(textsUnder('guides/audit', 'The seal key')[0])).trim()).not.toBe(signer);
});

test('Personal data: masks a card number, and exports, holds and erases a member', async () => {
  const charged = await belay.run({ definition: 'billing', intent: 'Charge 4242 4242 4242 4242' });
  expect(charged.title).toBe('Charge [card_number ending 4242]');
  const member = await belay.run({ definition: 'support', intent: 'Hi', input: { memberId: 'm-1042' } });

  await run(textsUnder('guides/privacy', 'Export')[0]);
  expect(read('m-1042.jsonl')).toContain(member.runId);

  const [place, ...rest] = textsUnder('guides/privacy', 'Legal holds')[0].split('\n');
  const [legalHoldId] = /legal_\w+/.exec(await run(place));
  expect(await run(rest.join('\n'), { '<legalHoldId>': legalHoldId })).toMatch(/Case 2031-17[^]*Released/);

  expect(await run(textsUnder('guides/privacy', 'Erasure')[0])).toMatch(/would erase 1 run[^]*Erased 1 run/);
  for (const erased of [member.runId, runId])
    expect((await belay.request('GET', `/api/agent-runs/${erased}`)).status).toBe(410);
});

test('Backups and restores: the restored store is halted until `belay resume`', async () => {
  await run(textsUnder('guides/backups', 'Backups and restores')[0]);
  const lost = await belay.run({ definition: 'assistant', intent: 'After the backup' });
  await belay.stop();

  const [putBack, lookOver] = textsUnder('guides/backups', 'An example on SQLite');
  const { stdout, failed } = await attempt(putBack);
  expect(failed).toEqual(['belay verify']);
  expect(stdout.trim().split('\n')).toEqual([expect.stringContaining('is no longer in the store')]);

  await serve();
  await until(async () => (await belay.get('/api/halts')).halts.length > 0);
  expect(await run(lookOver)).toContain('Lifted the halt on everything');
  expect((await belay.request('GET', `/api/agent-runs/${lost.runId}`)).status).toBe(404);
});
