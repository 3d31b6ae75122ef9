// What a new user does, and the mistakes that they make.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { createProject, settingsFor } from '../support/belay.ts';
import { startModelServer } from '../support/model-server.ts';
import { reservePort } from '../support/ports.ts';
import { json, startToolServer } from '../support/tool-server.ts';

const AGENT = { 'agents/helper.yaml': { name: 'helper', instructions: 'Help.' } };

function closedAfter(resource) {
  onTestFinished(() => resource.close());
  return resource;
}

async function helperProject() {
  const model = closedAfter(await startModelServer(() => ({ text: 'Done.' })));
  return closedAfter(createProject({ ...AGENT, 'belay.yaml': settingsFor(model) }));
}

const deadAddress = async () => `http://127.0.0.1:${await reservePort()}`;

function expectOneSentence({ code, stdout, stderr }, expectedCode, cause) {
  expect(stderr).toMatch(cause);
  expect(stderr).toMatch(/^[^\n]+\n$/);
  expect(stdout).not.toMatch(/^\s+at /m);
  expect(code).toBe(expectedCode);
}

describe('belay init', () => {
  it('makes a project that runs with no key and no packages', async () => {
    const project = closedAfter(createProject({}, { BELAY_ADMIN_KEY: undefined }));
    expect((await project.belay(['init'])).code).toBe(0);
    expect(await project.belay(['check'])).toEqual({
      code: 0,
      stdout: 'Checked 1 definition: no errors.\n',
      stderr: '',
    });

    const run = await project.belay(['run', 'assistant', 'hello']);
    expect(run).toMatchObject({ code: 0, stderr: '' });
    expect(run.stdout).toContain('stand-in (a script, not a model)');
    expect(run.stdout).toMatch(/tool_result +current_time ok[^]*Hello![^]*\ncompleted /);

    const runId = /^Run (\w+)/.exec(run.stdout)![1];
    const { events } = JSON.parse((await project.belay(['show', runId, '--json'])).stdout);
    const { stdout } = await project.belay(['show', runId]);
    const entries = [...stdout.matchAll(/^ +\d+ +\S+ +(\w+)/gm)].map(([, type]) => type);
    expect(entries).toEqual(events.map(({ type }) => type));
    expect(stdout).not.toContain('\u001B');
    expect(await project.belay(['eval'])).toMatchObject({ code: 0, stdout: expect.stringContaining('1/1') });
  });

  it('writes a stand-in that also answers for an agent without the example tool', async () => {
    const project = closedAfter(createProject({ 'agents/plain.yaml': { name: 'plain' } }));
    await project.belay(['init']);

    const { stdout } = await project.belay(['run', 'plain', 'hello', '--json']);
    expect(JSON.parse(stdout).outcome).toMatch(/^Hello! I am a stand-in script, not a model\.\nTo use/);
  });

  it('overwrites nothing, and adds to .gitignore once', async () => {
    const project = closedAfter(createProject({ 'belay.yml': 'mine', 'agents/assistant.yaml': 'mine' }));
    const read = (path) => readFileSync(join(project.dir, path), 'utf8');
    writeFileSync(join(project.dir, '.gitignore'), '/.env\nnode_modules');
    await project.belay(['init']);
    const again = JSON.parse((await project.belay(['init', '.', '--json'])).stdout);

    expect(new Set(again.files.map(({ action }) => action))).toEqual(new Set(['kept']));
    expect(read('definitions/agents/assistant.yaml')).toBe('mine');
    expect(existsSync(join(project.dir, 'definitions/belay.yaml'))).toBe(false);
    expect(read('.gitignore')).toBe('/.env\nnode_modules\n.belay/\n');
  });
});

describe('belay check and publish', () => {
  it('lists every mistake with its place, and publishes nothing', async () => {
    const project = await helperProject();
    project.write({
      'agents/broken.yaml': 'name: broken\ninstructions: Help.\nautonomy: atc\ntools: [nope]\n',
    });
    const { code, stdout } = await project.belay(['check', '.']);
    expect(code).toBe(1);
    expect(stdout).toMatch(/^definitions\/agents\/broken.yaml:3:\d+: error: autonomy: .*act/m);
    expect(stdout).toMatch(/^definitions\/agents\/broken.yaml:4:\d+: error: tools\[0\]: .*nope/m);

    const asJson = await project.belay(['check', 'definitions', '--json']);
    expect(JSON.parse(asJson.stdout)).toMatchObject({ ok: false, problems: [{ line: 3 }, { line: 4 }] });
    expect(await project.belay(['publish', '--json'])).toMatchObject({ code: 1, stdout: '' });
  });

  it('makes a version only of what changed', async () => {
    const project = await helperProject();
    const publish = async () => JSON.parse((await project.belay(['publish', '--json'])).stdout).definitions;
    expect(await publish()).toEqual([{ name: 'helper', version: 1, changed: true }]);
    expect(await publish()).toEqual([{ name: 'helper', version: 1, changed: false }]);
  });
});

describe('.env', () => {
  it.each(['utf8', 'utf16le'] as const)('is read in %s, and the real environment wins', async (encoding) => {
    const model = closedAfter(await startModelServer(() => ({ text: 'Done.' })));
    const settings = settingsFor(model, { model: '${NAME}', baseUrl: '${ADDRESS}' });
    const project = closedAfter(createProject({ ...AGENT, 'belay.yaml': settings }, { NAME: 'real' }));
    writeFileSync(
      join(project.dir, '.env'),
      `\uFEFFADDRESS=${model.url}\r\nNAME=from-file\r\n\r\n\r\n`,
      encoding,
    );
    const { stdout } = await project.belay(['run', 'helper', 'hi', '--json']);
    expect(JSON.parse(stdout)).toMatchObject({ status: 'completed', outcome: 'Done.' });
    expect(model.requests.map((request) => request.model)).toEqual(['real']);
  });
});

describe('one clear sentence', () => {
  it.each([
    ['an empty intent', ['run', 'helper', ''], /intent: must not be empty/],
    ['input that is not JSON', ['run', 'helper', 'hi', '--input', '{\nno'], /--input is not valid JSON/],
    ['input that is no object', ['run', 'helper', 'hi', '--input', '[]'], /--input must be a JSON object/],
    ['a missing input file', ['run', 'helper', 'hi', '--input', '@gone.json'], /gone\.json/],
    ['an unknown definition', ['run', 'nobody', 'hi'], /definition.*nobody/],
    ['an unknown run', ['show', 'a'.repeat(24)], /no run "?a{24}/],
    ['an unknown approval', ['approve', 'x-1'], /no approval.*x-1/],
    ['an unknown service', ['serve', 'plannr'], /plannr.*planner/],
    ['an unknown option', ['runs', '--nonsense'], /unknown option/],
    ['a missing folder', ['check', 'elsewhere'], /no definitions folder at .*elsewhere/],
  ])('for %s', async (_what, args, cause) => {
    const result = await (await helperProject()).belay([...args, '--json']);
    expectOneSentence(result, 2, cause);
    expect(result.stdout).toBe('');
  });

  it('for a bad setting', async () => {
    expectOneSentence(await (await helperProject()).belay(['runs'], { BELAY_PORT: 'abc' }), 2, /BELAY_PORT/);
  });

  it('for a port in use', async () => {
    const { port } = new URL(closedAfter(await startToolServer(() => json({}))).url);
    const result = await (
      await helperProject()
    ).belay(['serve'], { BELAY_PORT: port, BELAY_LOG_LEVEL: 'warn' });
    expectOneSentence(result, 2, new RegExp(`${port}.*in use`));
  });

  it('for a BELAY_URL that is down, and starts nothing', async () => {
    const project = await helperProject();
    const url = await deadAddress();
    expectOneSentence(
      await project.belay(['run', 'helper', 'hi'], { BELAY_URL: url }),
      2,
      `cannot be reached at ${url}`,
    );
    expect(existsSync(project.dataDir)).toBe(false);
  });

  it('for a cluster with no gateway', async () => {
    const BELAY_NATS_URL = (await deadAddress()).replace('http', 'nats');
    const result = await (await helperProject()).belay(['run', 'helper', 'hi'], { BELAY_NATS_URL });
    expectOneSentence(result, 2, /no gateway is up/);
  });

  it('for a missing variable', async () => {
    const settings = settingsFor({ url: await deadAddress() }, { apiKey: '${THE_KEY}' });
    const project = closedAfter(createProject({ ...AGENT, 'belay.yaml': settings }));
    expectOneSentence(await project.belay(['run', 'helper', 'hi']), 1, /THE_KEY.*not set/);
  });

  it('for an unreachable model, and keeps the run', async () => {
    const url = await deadAddress();
    const settings = settingsFor({ url }, { retry: { attempts: 2 } });
    const project = closedAfter(createProject({ ...AGENT, 'belay.yaml': settings }));
    expectOneSentence(await project.belay(['run', 'helper', 'hi']), 1, new URL(url).host);
    const { runs } = JSON.parse((await project.belay(['runs', '--json'])).stdout);
    expect(runs).toMatchObject([{ status: 'failed', fault: 'model' }]);
  });
});

it('prints its help', async () => {
  expect(await closedAfter(createProject()).belay(['keys', 'create', '--help'])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('--json'),
  });
});
