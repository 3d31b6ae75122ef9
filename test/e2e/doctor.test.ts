// `belay doctor` on one machine, with SQLite.
import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, cpSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { createProject, settingsFor } from '../support/belay.ts';
import { errorReply, startModelServer } from '../support/model-server.ts';
import { reservePort } from '../support/ports.ts';
import { describeWithSandbox } from '../support/sandbox.ts';
import { agentOn, clockOffBy, doctor, hashesOf, lines, projectForTest } from './doctor-fixture.ts';

const KEY = 'sk-very-secret-key';
let model, used;

beforeAll(async () => {
  model = await startModelServer((request, { authorization }) => {
    if (request.model === 'locked') return errorReply(401, `Incorrect API key: ${authorization}`);
    if (request.model === 'absent') return errorReply(404, 'No such model.');
    if (request.model === 'busy') return errorReply(429, 'Slow down.');
    if (request.model === 'broke') return errorReply(429, 'No quota.', { type: 'insufficient_quota' });
    if (request.model === 'thinker' && request.max_tokens === 16)
      return errorReply(400, 'max_tokens is too low.');
    return request.model === 'silent' ? new Promise(() => {}) : { text: 'OK', finishReason: 'length' };
  });
  used = createProject({ 'belay.yaml': settingsFor(model), ...agentOn('default') });
  await (await used.serve()).stop();
});

afterAll(async () => {
  await used?.close();
  await model?.close();
});

/** A project with a copy of a data folder that a server has used. */
function copyOfUsed() {
  const project = projectForTest();
  project.damaged = true;
  cpSync(used.dataDir, project.dataDir, { recursive: true });
  return project;
}

function withModels(entries: Record<string, object>, files = {}) {
  const models = Object.entries(entries).map(([name, entry]) => [
    name,
    { model: name, baseUrl: model.url, apiKey: '${KEY}', ...entry },
  ]);
  const agents = Object.assign({}, ...Object.keys(entries).map((name) => agentOn(name)));
  return projectForTest(
    { 'belay.yaml': { models: Object.fromEntries(models) }, ...agents, ...files },
    { KEY },
  );
}

describe('a sound set-up', () => {
  it('passes, changes no file, and costs one short call', async () => {
    const [before, calls] = [hashesOf(used.dir), model.requests.length];
    const { ok, of } = await doctor(used);
    expect(ok).toBe(true);
    expect(of('store')).toEqual(lines(/^ok: .*events\.db holds the store /));
    expect(of('signing-key')).toEqual(lines(/^ok: .* holds the key of the store's last seal/));
    expect(of('clocks')).toEqual(lines(/^ok: /));
    expect(model.requests.slice(calls)).toMatchObject([{ model: 'test-model', max_tokens: 16 }]);
    expect(hashesOf(used.dir)).toEqual(before);
  });

  it('makes nothing in an empty folder, and says what to do in plain lines', async () => {
    const project = projectForTest();
    const { code, stdout } = await project.belay(['doctor', 'ledger']);
    expect(code).toBe(0);
    expect(stdout).toMatch(
      /^warning +definitions +There is no definitions folder.*\n +Set BELAY_DEFINITIONS/,
    );
    expect(stdout).toMatch(/\nok +store +.* holds no store yet/);
    expect(stdout).toMatch(/\n0 faults, 1 warning\.\n$/);
    expect(hashesOf(project.dir)).toEqual({});
  });

  it('exits 2 for an unknown service or a bad time-out', async () => {
    expect(await used.belay(['doctor', 'planer'])).toMatchObject({ code: 2, stdout: '' });
    expect(await used.belay(['doctor', '--timeout', 'soon'])).toMatchObject({ code: 2, stdout: '' });
  });
});

describe('the store and the signing key', () => {
  it('names a file that is no store, and one that is no key', async () => {
    const project = copyOfUsed();
    writeFileSync(join(project.dataDir, 'events.db'), 'not a database '.repeat(100));
    writeFileSync(join(project.dataDir, 'signing.key'), 'a-secret-of-some-kind');
    const { of, stdout } = await doctor(project, ['ledger']);
    expect(of('store')).toEqual(lines(/^fault: .*events\.db is not a Belay store/));
    expect(of('signing-key')).toEqual(lines(/^fault: .*signing\.key is not an Ed25519 key/));
    expect(stdout).not.toContain('a-secret');
  });

  it("names another store's key, and a key that anyone can read", async () => {
    const project = copyOfUsed();
    const file = join(project.dataDir, 'signing.key');
    writeFileSync(file, generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' }));
    chmodSync(file, 0o644);
    chmodSync(project.dataDir, 0o755);
    expect((await doctor(project, ['ledger'])).of('signing-key')).toEqual(
      lines(/^fault: .* but the store was last sealed by .*from its backup/, /^warning: .*mode 600/),
    );
  });

  it('names a lost key, and a clock behind the log', async () => {
    const project = copyOfUsed();
    rmSync(join(project.dataDir, 'signing.key'));
    const { of } = await doctor(project, ['ledger'], clockOffBy(-7_200_000));
    expect(of('signing-key')).toEqual(lines(/^fault: There is no key at .* last sealed by /));
    expect(of('clocks')).toEqual(lines(/^fault: The store's last seal is dated (1h5\dm|2h) from now/));
  });

  it('names a store that has lost its last seal', async () => {
    const project = copyOfUsed();
    writeFileSync(join(project.dataDir, 'last-seal.json'), JSON.stringify({ seq: 7, hash: 'gone' }));
    expect((await doctor(project, ['ledger'])).of('store')).toEqual(
      lines(/^fault: .* lacks seal 7.*belay resume/),
    );
  });

  it('names a data folder that cannot be made', async () => {
    const project = projectForTest({ 'file.txt': '' });
    const { of } = await doctor(project, ['ledger'], { BELAY_DATA: 'definitions/file.txt/data' });
    expect(of('store')).toEqual(lines(/^fault: Cannot write to .* is a file, not a folder/));
  });
});

describe('models', () => {
  it('says what to do about each failure, and repeats no key', async () => {
    const project = withModels(
      {
        absent: {},
        broke: {},
        busy: {},
        down: { baseUrl: `http://me:${KEY}@127.0.0.1:${await reservePort()}/v1` },
        locked: {},
        scripted: { model: '${NO_MODEL:-}', standIn: './script.ts' },
        thinker: {},
        unset: { apiKey: '${NO_KEY}' },
      },
      { 'script.ts': "export default () => ({ text: 'Hello.' });" },
    );
    const { of, stdout } = await doctor(project, ['planner']);
    expect(of('models')).toEqual(
      lines(
        /^fault: .*404.*Check models\.absent\.model/,
        /^fault: .*429.*Add credit/,
        /^warning: .*429.*Runs wait/,
        /^fault: .*could not be reached.*See that its server is up/,
        /^fault: .*401.*Check models\.locked\.apiKey/,
        /^warning: .*stand-in script answers/,
        /^ok: .*"thinker" answers/,
        /^fault: .*NO_KEY, which is not set.*Mend models\.unset/,
      ),
    );
    expect(stdout).not.toContain(KEY);
  });

  it('gives up on a model that never answers', async () => {
    const { of } = await doctor(withModels({ silent: {} }), ['planner', '--timeout', '4s']);
    expect(of('models')).toEqual(lines(/^fault: The model entry "silent" gave no answer within 4/));
  });

  it("compares contextWindow with the window at /api/ps, and this clock with the server's", async () => {
    // It answers as Ollama does.
    const server = createServer((request, response) => {
      const models = [
        { name: 'other:latest', context_length: 99 },
        { name: 'small:latest', context_length: 4096 },
      ];
      const choices = [{ message: { role: 'assistant', content: 'OK' }, finish_reason: 'stop' }];
      response.setHeader('content-type', 'application/json');
      response.end(JSON.stringify(request.url === '/api/ps' ? { models } : { choices }));
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close());
    const entry = { model: 'small', baseUrl: `http://127.0.0.1:${server.address().port}/v1`, stream: false };
    const project = withModels({
      fits: { ...entry, contextWindow: 4096 },
      large: { ...entry, contextWindow: 4097 },
      unstated: entry,
    });
    const { of } = await doctor(project, ['planner'], clockOffBy(600_000));
    expect(of('models').filter((line) => line.includes('Ollama'))).toEqual(
      lines(
        /^ok: .*"fits" a window of 4096/,
        /^fault: .* is 4097\. Set models\.large\.contextWindow to 4096.*OLLAMA_CONTEXT_LENGTH/,
        /^warning: .*"unstated".* has no contextWindow/,
      ),
    );
    expect(of('clocks')).toEqual(lines(/^warning: This clock is (9m|10m)(\d+s)? ahead of /));
  });

  it('calls none if the folder has an error', async () => {
    const { of } = await doctor(withModels({ fine: {} }, agentOn('fine', ['no_such_tool'])), ['planner']);
    expect(of('definitions')).toEqual(lines(/^fault: .*no_such_tool.*belay check/));
    expect(of('models')).toEqual(lines(/^skipped: /));
  });
});

const withCommand = () =>
  withModels(
    { fine: {} },
    {
      ...agentOn('fine', ['list']),
      'tools/list.yaml': { name: 'list', description: 'List.', pool: 'commands', command: { argv: ['ls'] } },
    },
  );

it.for([
  [{}, /^fault: There is no sandbox .* these tools fail: list\. Install bubblewrap/],
  [{ BELAY_UNSANDBOXED: 'list' }, /^warning: .* run unprotected: list/],
  [{ BELAY_POOLS: 'default' }, /^skipped: .* takes no command tool/],
])('judges the lack of a sandbox by the tools that need it, with %o', async ([env, expected]) => {
  const project = withCommand();
  const { of } = await doctor(project, ['tool-executor'], { PATH: project.dir, ...env });
  expect(of('sandbox')).toEqual(lines(expected));
});

describeWithSandbox('with bubblewrap', (PATH) => {
  it('runs a command in the sandbox', async () => {
    expect((await doctor(withCommand(), ['tool-executor'], { PATH })).of('sandbox')).toEqual(lines(/^ok: /));
  });
});
