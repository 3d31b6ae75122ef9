// Replay, forks and back-tests, through the API and the command line.
import { cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { api, eventsOf, settingsFor, until } from '../support/belay.ts';
import { bodyOf, errorReply } from '../support/model-server.ts';
import { expectStoreToReplay } from '../support/replay.ts';
import { agentWith, answersIn, auto, createScripted, type Scripted } from '../support/scripted.ts';
import { text } from '../support/tool-server.ts';

const SECRET = 'sk-never-to-be-shown';
const RUNS = '/api/agent-runs';

let scripted: Scripted;
let server;

beforeAll(async () => {
  scripted = await createScripted(({ model }) => {
    const entry = settingsFor(model, { apiKey: SECRET, params: { temperature: 0 } }).models.default;
    return {
      'belay.yaml': {
        models: {
          default: entry,
          other: { ...entry, model: 'other-model' },
          small: { ...entry, contextWindow: 2000 },
          responses: { ...entry, api: 'responses' },
          scripted: { model: '', standIn: './echo.js' },
        },
      },
      'tools/delegate.yaml': { name: 'delegate', description: 'Hand work on.', agent: 'agent' },
      'agents/agent.yaml': agentWith('agent', { model: { use: 'default', fallback: ['other'] } }),
      'agents/brief.yaml': agentWith('brief', { model: { use: 'small' } }),
      'agents/modern.yaml': agentWith('modern', { model: { use: 'responses' } }),
      'agents/echo.yaml': agentWith('echo', { model: { use: 'scripted' } }),
      'echo.js': 'export default (prompt) => JSON.stringify(prompt);',
      'agents/boss.yaml': agentWith('boss', { tools: [auto('delegate')] }),
      'agents/revised.yaml': agentWith('revised'),
    };
  });
  server = await scripted.project.serve();
});
afterAll(() => scripted?.close());

const belay = (...args: string[]) => scripted.project.belay(args);
const lastSeq = (run) => run.events.length - 1;
const settled = (runId: string) => server.get(`${RUNS}/${runId}?wait=50s`);
const fork = async (run, body: object) =>
  settled((await server.post(`${RUNS}/${run.runId}/fork`, body)).runId);
const keyWith = async (...scopes: string[]) =>
  api(
    server.url,
    (await server.post('/api/keys', { name: scopes.length === 1 ? 'narrow' : 'wide', scopes })).key,
  );

test('each prompt is given as it was sent, through thread history and compaction', async () => {
  const long = scripted.endpoint(
    ...Array.from({ length: 4 }, (_, index) => text(`fact ${index} `.repeat(300))),
  );
  const turns = [0, 1].map(() =>
    scripted.script(
      [1, 2].map((page) => ({ calls: [long.call('read', { page })] })),
      { definition: 'brief', thread: 'long' },
    ),
  );
  await server.run(turns[0].intent);
  const run = await server.run(turns[1].intent);
  expect(eventsOf(run, 'context_compacted')).not.toEqual([]);

  const [replayed, printed] = await Promise.all([
    belay('replay', run.runId),
    belay('replay', run.runId, '--prompt', '3'),
  ]);

  expect([replayed.code, replayed.stdout]).toEqual([0, expect.stringContaining('3 prompts and 2 verdicts')]);
  expect(printed.stdout).toBe(`${JSON.stringify(bodyOf(turns[1].requests[2]))}\n`);
  expect(printed.stdout).not.toContain(SECRET);
  expect(await server.get(`${RUNS}/${run.runId}/prompts/1`)).toEqual(bodyOf(turns[1].requests[0]));
  expect([turns[1].requests.length, long.requests.length]).toEqual([3, 4]);
  for (const [step, status] of [
    ['4', 404],
    ['0', 400],
    ['one', 400],
  ])
    expect((await server.request('GET', `${RUNS}/${run.runId}/prompts/${step}`)).status).toBe(status);
});

test('a request to the Responses API is given as it was sent, with the reasoning that it carried', async () => {
  const reasoning = [{ type: 'reasoning', id: 'rs_1', summary: [], encrypted_content: 'sealed thought' }];
  const script = scripted.script([{ reasoning, calls: [scripted.endpoint().call('read')] }], {
    definition: 'modern',
  });
  const { runId } = await server.run(script.intent);

  const { stdout } = await belay('replay', runId, '--prompt', '2');

  expect(stdout).toBe(`${JSON.stringify(script.requests[1].responses)}\n`);
  expect(stdout).toContain('sealed thought');
});

test("a stand-in's prompt is the one that its script was given", async () => {
  const { runId, outcome } = await server.run({ definition: 'echo', intent: 'What do you see?' });

  const { stdout } = await belay('replay', runId, '--prompt', '1');

  expect(JSON.parse(stdout)).toEqual(JSON.parse(outcome));
  expect(stdout).toContain('What do you see?');
});

test('the request of a step that failed is given too', async () => {
  const script = scripted.script([errorReply(400, 'No.')], { definition: 'brief' });
  const run = await server.run(script.intent);

  expect(run.status).toBe('failed');
  expect(await server.get(`${RUNS}/${run.runId}/prompts/1`)).toEqual(bodyOf(script.requests[0]));
});

test("a fork sees the thread's past, repeats nothing, joins no thread, and has its writes reviewed", async () => {
  const bank = scripted.endpoint(text('paid once'));
  const earlier = scripted.script([{ text: 'Hello.' }], { thread: 'talk' });
  const again = { calls: [bank.call('read'), bank.call('write')] };
  const script = scripted.script([{ calls: [bank.call('write')] }, { text: 'Paid.' }, again], {
    thread: 'talk',
  });
  await server.run(earlier.intent);
  const origin = await server.run(script.intent);
  const at = eventsOf(origin, 'tool_result')[0].seq;

  const forked = await fork(origin, { at });

  expect(script.requests[2]).toEqual(script.requests[1]);
  expect(script.requests[2].messages[1].content).toBe(earlier.tag);
  expect(forked).toMatchObject({
    status: 'waiting',
    thread: null,
    forkedFrom: { runId: origin.runId, seq: at },
  });
  expect(eventsOf(forked, 'permission_check').map(({ result }) => result)).toEqual(['allowed', 'review']);
  expect(bank.requests).toHaveLength(2);
  expect(JSON.stringify(forked)).not.toContain(eventsOf(origin, 'tool_called')[0].callId);

  await server.post(`/api/approvals/${eventsOf(forked, 'approval_requested')[0].approvalId}`, {
    decision: 'approve',
  });
  expect((await server.ended(forked.runId)).status).toBe('completed');
  const next = scripted.script([], { thread: 'talk' });
  await server.run(next.intent);
  expect(answersIn(next.requests[0])).toEqual(['paid once']);
});

test('`belay fork --live` writes as any run does, here on another model', async () => {
  const bank = scripted.endpoint();
  const script = scripted.script([{ text: 'Nothing to do.' }, { calls: [bank.call('write')] }]);
  const origin = await server.run(script.intent);

  const { code, stdout } = await belay(
    'fork',
    origin.runId,
    '--at',
    `${lastSeq(origin)}`,
    '--live',
    '--model',
    'other',
  );

  expect([code, stdout]).toEqual([0, expect.stringContaining(`forked from ${origin.runId}`)]);
  expect(script.requests.map(({ model }) => model)).toEqual(['test-model', 'other-model', 'other-model']);
  expect(bank.requests).toHaveLength(1);
});

test("the writes of a fork's child go to review too", async () => {
  const bank = scripted.endpoint();
  const child = scripted.script([{ calls: [bank.call('write')] }]);
  const delegation = { calls: [{ name: 'delegate', args: { intent: child.tag } }] };
  const origin = await server.run(
    scripted.script([{ text: 'No.' }, delegation], { definition: 'boss' }).intent,
  );

  const forked = await fork(origin, { at: 0 });
  for (const { approvalId } of eventsOf(forked, 'approval_requested'))
    await server.post(`/api/approvals/${approvalId}`, { decision: 'approve' });
  const waiting = await server.reaching(forked.runId, (run) => eventsOf(run, 'child_waiting').length > 0);

  const childRun = await server.trajectory(eventsOf(waiting, 'tool_called')[0].childRunId);
  expect(eventsOf(childRun, 'permission_check')).toMatchObject([{ tool: 'write', result: 'review' }]);
  expect(bank.requests).toEqual([]);
});

test('a fork may take another version, and only an admin a superseded one', async () => {
  const script = scripted.script([], { definition: 'revised' });
  const origin = await server.run(script.intent);
  scripted.project.write({ 'agents/revised.yaml': agentWith('revised', { instructions: 'Help more.' }) });
  await until(async () => (await server.get('/api/definitions/revised')).version === 2);
  const [wide, narrow] = [await keyWith('runs:read', 'runs:write'), await keyWith('runs:write')];
  const path = `${RUNS}/${origin.runId}/fork`;

  expect((await fork(origin, { at: 0 })).definitionVersion).toBe(1);
  expect((await wide.request('POST', path, { at: 0 })).body).toMatchObject({
    status: 403,
    detail: expect.stringContaining('fork on version 2'),
  });
  expect((await narrow.request('POST', path, { at: 0, version: 2 })).status).toBe(403);
  await settled((await wide.post(path, { at: 0, version: 2 })).runId);
  expect(script.requests.map(({ messages }) => messages[0].content)).toEqual([
    'Help.',
    'Help.',
    'Help more.',
  ]);
});

test('a fork with an id is safe to repeat, and a bad one is refused by its cause', async () => {
  const origin = await server.run(scripted.script().intent);
  const first = await fork(origin, { at: 2, id: 'once' });

  expect((await fork(origin, { at: 2, id: 'once' })).events).toEqual(first.events);
  for (const [body, status, words] of [
    [{ at: 2, id: 'once', live: true }, 409, 'already used'],
    [{ at: 2, id: origin.intentId }, 409, 'already used'],
    [{ at: 99 }, 400, `its last is ${lastSeq(origin)}`],
    [{ at: 2, model: 'small' }, 400, 'it names default, other'],
    [{ at: 2, version: 9 }, 404, 'no version 9'],
  ]) {
    const answer = await server.request('POST', `${RUNS}/${origin.runId}/fork`, body);
    expect(answer.body).toMatchObject({ status, detail: expect.stringContaining(words) });
  }
});

test('a back-test says the same with a server and without, and publishes nothing', async () => {
  const script = scripted.script([{ calls: [scripted.endpoint().call('write')] }], { definition: 'revised' });
  const run = await server.run(script.intent);
  const { dir } = scripted.project;
  cpSync(join(dir, 'definitions'), join(dir, 'stricter'), { recursive: true });
  writeFileSync(
    join(dir, 'stricter/agents/revised.yaml'),
    stringify(agentWith('revised', { autonomy: 'propose' })),
  );
  const published = await server.get('/api/definitions');

  const [live, unchanged] = await Promise.all([
    belay('backtest', 'stricter', '--json'),
    belay('backtest', 'definitions', '--fail-on-change'),
  ]);
  expect(await server.get('/api/definitions')).toEqual(published);
  await server.stop();
  const alone = await belay('backtest', 'stricter', '--fail-on-change');

  const { callId } = eventsOf(run, 'tool_called')[0];
  const reason = 'writes need approval (autonomy: propose)';
  expect([live.code, unchanged.code, alone.code]).toEqual([0, 0, 1]);
  expect(JSON.parse(live.stdout)).toMatchObject({
    changed: [{ runId: run.runId, callId, tool: 'write', was: 'allowed', now: 'review', reason }],
    unjudged: [],
  });
  expect(alone.stdout).toContain(`${callId}  write  allowed → review: ${reason}\n`);
  expect(alone.stdout).toContain('1 more a day');
});

test('`belay replay` exits 1 for an event that was edited in the store', async () => {
  await server.stop();
  const file = join(scripted.project.dataDir, 'events.db');
  await expectStoreToReplay(file);
  scripted.project.damaged = true;
  const store = new Database(file);
  const edit = "UPDATE records SET json = replace(json, 'paid once', 'paid none') WHERE type = 'tool_result'";
  const { runId, seq } = JSON.parse(
    store.prepare(`${edit} AND json LIKE '%paid once%' RETURNING json`).pluck().get(),
  );
  store.close();

  const { code, stdout } = await belay('replay', runId);

  expect([code, stdout]).toEqual([
    1,
    expect.stringContaining(`Event ${seq} of run ${runId} does not match its hash.`),
  ]);
  await expect(expectStoreToReplay(file)).rejects.toThrow(`Run ${runId} does not replay`);
});
