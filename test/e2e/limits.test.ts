// Limits from both sides, on one server with a small heap.
import { LIMITS } from '@belay/contracts';
import { FOLDER_LIMITS, formatProblem, loadFolder } from '@belay/definitions';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { ADMIN_KEY, createProject, eventsOf, settingsFor, until } from '../support/belay.ts';
import { agentWith, answersIn, createScripted, type Scripted } from '../support/scripted.ts';
import { bytes, text } from '../support/tool-server.ts';

const RATE = 60;
const RUNS = '/api/agent-runs';
const x = (length) => 'x'.repeat(length);
const times = (length, make) => Array.from({ length }, (_, index) => make(index));
const nested = (levels) => (levels === 0 ? 1 : { in: nested(levels - 1) });
const judging = (when, rest = {}) => ({
  // oxlint-disable-next-line no-thenable -- a rule's field
  tools: [{ name: 'write', authority: 'auto', rules: [{ when, then: 'forbidden' }], ...rest }],
});

let scripted: Scripted;
let belay;

beforeAll(async () => {
  const loop = { maxToolCalls: 1000 };
  const files = {
    'agents/agent.yaml': agentWith('agent', { loop }),
    'agents/pairs.yaml': agentWith('pairs', judging('args.list.exists(a, args.list.exists(b, a + b < 0))')),
    'agents/binder.yaml': agentWith('binder', {
      loop,
      ...judging('false', { bind: { place: 'input.place' } }),
    }),
  };
  const environment = { NODE_OPTIONS: '--max-old-space-size=256', BELAY_RATE_LIMIT: String(RATE) };
  scripted = await createScripted(() => files, environment);
  belay = await scripted.project.serve();
});
afterAll(() => scripted.close());

afterEach(async () => {
  const { status } = await belay.run(scripted.script().intent);
  if (status !== 'completed') throw new Error(`The next run was ${status}.`);
});

/** Posts `value`, padded with spaces to exactly `size` bytes. */
async function postPadded(path, value, size) {
  const headers = { authorization: `Bearer ${ADMIN_KEY}`, 'content-type': 'application/json' };
  const response = await fetch(belay.url + path, {
    method: 'POST',
    headers,
    body: JSON.stringify(value).padEnd(size),
  });
  return { status: response.status, body: await response.json() };
}

function expectRefusal(response, status, limit) {
  expect(response).toMatchObject({ status, body: { detail: expect.stringContaining(String(limit)) } });
}

/** Runs one step of calls, and gives the run with what the model was told of each. */
async function step(calls, fields = {}) {
  const script = scripted.script([{ calls }], fields);
  const run = await belay.run(script.intent);
  return { run, answers: script.requests[1] && answersIn(script.requests[1]) };
}

describe('a request', () => {
  test('the size of an intent', async () => {
    const intent = scripted.script([], { input: { text: x(LIMITS.intentBytes - 100) } }).intent;
    const accepted = await postPadded(`${RUNS}?wait=50s`, intent, LIMITS.intentBytes);
    expect(accepted.body).toMatchObject({ status: 'completed' });
    expectRefusal(await postPadded(RUNS, intent, LIMITS.intentBytes + 1), 413, LIMITS.intentBytes);
  });

  test.each([
    ['metadata', LIMITS.metadataBytes, (size) => ({ metadata: { a: x(size - '{"a":""}'.length) } })],
    ['an id', LIMITS.idLength, (length) => ({ id: x(length) })],
    ['a thread', LIMITS.idLength, (length) => ({ thread: x(length) })],
    ['nesting', LIMITS.nesting, (levels) => ({ input: nested(levels) })],
  ])('%s', async (_, limit, fields) => {
    expect(await belay.run(scripted.script([], fields(limit)).intent)).toMatchObject({ status: 'completed' });
    expectRefusal(
      await belay.request('POST', RUNS, scripted.script([], fields(limit + 1)).intent),
      400,
      limit,
    );
  });

  test('the size of a published folder, and of any other body', async () => {
    const { bundle } = await loadFolder(join(scripted.project.dir, 'definitions'), { environment: {} });
    for (const [path, body, limit] of [
      ['/api/definitions', bundle, LIMITS.bundleBytes],
      ['/api/keys', { name: 'padded', scopes: ['runs:read'] }, LIMITS.bodyBytes],
    ]) {
      expect((await postPadded(path, body, limit)).status).toBeLessThan(300);
      expectRefusal(await postPadded(path, body, limit + 1), 413, limit);
    }
  });

  test('the length of a page', async () => {
    expect((await belay.request('GET', `${RUNS}?limit=${LIMITS.pageItems}`)).status).toBe(200);
    expectRefusal(await belay.request('GET', `${RUNS}?limit=${LIMITS.pageItems + 1}`), 400, LIMITS.pageItems);
  });

  test('the rate of one key, which leaves other keys alone', async () => {
    const { key } = await belay.post('/api/keys', { name: 'eager', scopes: ['runs:read'] });
    const ask = () => belay.request('GET', '/api/me', undefined, key);
    const statuses = await Promise.all(times(RATE, async () => (await ask()).status));
    expect(new Set(statuses)).toEqual(new Set([200]));

    const refused = await until(async () =>
      (await Promise.all(times(3 * RATE, ask))).find(({ status }) => status !== 200),
    );
    expectRefusal(refused, 429, `${RATE} requests a second`);
    expect(refused.headers.get('retry-after')).toBe('1');
    expect((await belay.request('GET', '/api/me')).status).toBe(200);
    await until(async () => (await ask()).status === 200);
  });
});

describe('a run', () => {
  test("the size of a model's reply", async () => {
    const replying = (size) => belay.run(scripted.script([{ text: x(size) }]).intent);
    expect(await replying(LIMITS.modelReplyBytes - 1024)).toMatchObject({ status: 'completed' });
    expect(await replying(LIMITS.modelReplyBytes + 1)).toMatchObject({
      status: 'failed',
      fault: 'model',
      outcome: expect.stringContaining('limit of 4 MiB'),
    });
  });

  test('the calls in one step, whose verdicts come to several MiB', async () => {
    const endpoint = scripted.endpoint();
    const calls = (count) => times(count, (n) => endpoint.call('write', { n, text: x(24_000) }));
    const binder = { definition: 'binder', input: endpoint.call('write').args };
    const within = await step(calls(LIMITS.callsPerStep), binder);
    expect(within.run.status).toBe('completed');
    expect(JSON.stringify(eventsOf(within.run, 'permission_check')).length).toBeGreaterThan(2 ** 21);
    const past = await step(calls(LIMITS.callsPerStep + 1), binder);
    expect(past.run).toMatchObject({ status: 'failed', outcome: expect.stringContaining('limit of 128') });
    expect(endpoint.requests).toHaveLength(LIMITS.callsPerStep);
  });

  test("the nesting of a model's arguments", async () => {
    const endpoint = scripted.endpoint();
    const { answers } = await step(
      [0, 1].map((more) => endpoint.call('write', nested(LIMITS.nesting + more))),
    );
    expect(answers).toEqual(['{"ok":true}', expect.stringContaining('more than 64 levels')]);
  });

  test("the size of a tool's result", async () => {
    const within = await step([scripted.endpoint(text(x(LIMITS.toolResultBytes))).call('write')]);
    const [{ refs }] = eventsOf(within.run, 'tool_result');
    expect(await belay.get(`${RUNS}/${within.run.runId}/content/${refs.result.hash}`)).toHaveLength(
      LIMITS.toolResultBytes,
    );
    expect(within.answers[0]).toContain('Excerpt');
    const past = await step([scripted.endpoint(text(x(LIMITS.toolResultBytes + 1))).call('write')]);
    expect(past.answers).toEqual([expect.stringContaining('limit of 16 MiB')]);
  });

  test('a result of many small rows, one nested too deep, and one with a number that no double holds', async () => {
    const row = '{"id":12345,"name":"Ada Lovelace","tags":["gold"]}';
    const rows = `[${times(Math.floor(LIMITS.toolResultBytes / (row.length + 1)) - 1, () => row).join()}]`;
    const deep = '['.repeat(100_000) + ']'.repeat(100_000);
    const replies = [rows, deep, '{"n":1e999}'].map((body) =>
      bytes(body, 200, { 'content-type': 'application/json' }),
    );
    const { run, answers } = await step(replies.map((reply) => scripted.endpoint(reply).call('write')));
    expect(run.status).toBe('completed');
    expect(answers).toEqual([expect.stringContaining(row), expect.stringContaining('[[[['), '{"n":"1e999"}']);
  });

  test('the cost of a rule', async () => {
    const endpoint = scripted.endpoint();
    const calls = [500, 50_000].map((length) => endpoint.call('write', { list: times(length, (n) => n) }));
    const { answers } = await step(calls, { definition: 'pairs' });
    expect(answers).toEqual([
      '{"ok":true}',
      expect.stringContaining(`limit of ${LIMITS.expressionSteps} steps`),
    ]);
    expect(endpoint.requests).toHaveLength(1);
  });
});

describe('a folder', () => {
  const agent = (name, rest) => ({ [`agents/${name}.yaml`]: agentWith(name, rest) });
  const file = (name, size) => ({ [`agents/${name}.yaml`]: `name: ${name}\n#`.padEnd(size, 'x') });
  const aliases = (name, size) => ({
    [`agents/${name}.yaml`]: `name: ${name}\ninput: { type: object, examples: [&a ${x(2 ** 16)}${', *a'.repeat(size / 2 ** 16 - 1)}] }`,
  });
  const expression = (name, length) => agent(name, judging(`'${x(length - 8)}' == ''`));
  const pattern = (name, length) => agent(name, judging(`regexMatch(args.place, '${x(length)}')`));
  const { fileBytes, expandedBytes } = FOLDER_LIMITS;

  test('each limit of a file, while the last good version serves', async () => {
    const { project } = scripted;
    const filesAt = (past) => ({
      ...file('file', fileBytes + past),
      ...aliases('aliases', expandedBytes - (past ? 0 : 2 ** 16)),
      ...expression('expression', LIMITS.expressionLength + past),
      ...pattern('pattern', LIMITS.patternLength + past),
    });
    project.write(filesAt(0));
    expect(await project.belay(['publish'])).toMatchObject({ code: 0 });

    project.write(filesAt(1));
    const { code, stdout, stderr } = await project.belay(['publish']);
    expect(code).not.toBe(0);
    for (const limit of ['limit of 2 MiB', 'limit of 16 MiB', '8192 characters', '1024 characters'])
      expect(stdout + stderr).toContain(limit);
    expect(await belay.run(scripted.script([], { definition: 'file' }).intent)).toMatchObject({
      status: 'completed',
    });
    for (const path of Object.keys(filesAt(0))) rmSync(join(project.dir, 'definitions', path));
  });

  test('the number of files', async ({ onTestFinished }) => {
    const agents = times(FOLDER_LIMITS.files, (n) => [`agents/a${n}.yaml`, `name: a${n}`]);
    const project = createProject(
      { 'belay.yaml': settingsFor(scripted.model), ...Object.fromEntries(agents) },
      scripted.project.environment,
    );
    onTestFinished(() => project.close());
    expect(await project.belay(['check'])).toMatchObject({ code: 0 });
    project.write({ 'agents/more.yaml': 'name: more' });
    const { problems } = await loadFolder(join(project.dir, 'definitions'), { environment: {} });
    expect(problems.map(formatProblem)).toEqual([expect.stringContaining('limit of 2000 files')]);
  });
});
