// The built package, laid out as npm would install it in a user's project.
import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { ADMIN_KEY, BELAY, createProject, ROOT, settingsFor, until } from '../support/belay.ts';
import { examplesIn, filesUnder } from '../support/doc-examples.ts';
import { startModelServer } from '../support/model-server.ts';
import { startNats } from '../support/nats.ts';
import { mutualTls, operatorUser } from '../support/nats-security.ts';
import { gate } from '../support/scripted.ts';
import { agents } from './public-fixture.ts';

const [INTENTS, OUTCOMES, TESTING] = ['publishing-intents', 'consuming-outcomes', 'testing'].map(
  (name) => `docs/guides/${name}.md`,
);
const built = (entry) => import(join(dirname(BELAY), `${entry}.js`));
const { BelayNats, IntentRejectedError } = await built('nats');
const quiet = { debug() {}, info() {}, warn() {}, error() {} };
const slowReply = gate();

let model, nats, project, belay, sdk;

function install(dir) {
  const installed = join(dir, 'node_modules', 'belay-harness');
  cpSync(dirname(BELAY), join(installed, 'dist'), { recursive: true });
  cpSync(join(ROOT, 'package.json'), join(installed, 'package.json'));
  const { dependencies } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  for (const name of [...Object.keys(dependencies), '@types/node']) {
    mkdirSync(dirname(join(dir, 'node_modules', name)), { recursive: true });
    symlinkSync(join(ROOT, 'node_modules', name), join(dir, 'node_modules', name));
  }
  writeFileSync(join(dir, 'package.json'), '{"type": "module"}');
}

function start(program, ...args) {
  const env = {
    PATH: process.env.PATH,
    BELAY_NATS_URL: nats.url,
    BELAY_URL: belay.url,
    BELAY_KEY: ADMIN_KEY,
  };
  return promisify(execFile)(program, args, { cwd: project.dir, env, timeout: 55_000 });
}

async function node(...args) {
  const ran = start(process.execPath, ...args);
  return (await ran.catch((error) => Promise.reject(new Error(error.message + error.stdout)))).stdout;
}

beforeAll(async () => {
  model = await startModelServer(({ messages }) => {
    const { content } = messages.at(-1);
    if (content.includes('T-1')) return { text: '{"urgency": "high"}' };
    return content === 'slowly' ? slowReply.opened : { text: `Re: ${content}` };
  });
  nats = await startNats();
  project = createProject({
    'belay.yaml': settingsFor(model),
    ...filesUnder(TESTING, 'The agent under test'),
    ...filesUnder(INTENTS, 'Typed input and output'),
    ...agents('assistant', 'picky', 'billed', 'watched'),
  });
  belay = await project.serve([], { BELAY_NATS_URL: nats.url });
  sdk = new BelayNats({ url: nats.url, logger: quiet, patienceMs: 55_000 });
});

afterAll(async () => {
  await sdk?.close();
  await project?.close();
  await Promise.all([model?.close(), nats?.stop()]);
});

/** The compiler reports each `@ts-expect-error` whose next line it accepts. */
const MISUSES = `
import { BelayClient } from 'belay-harness';
import { BelayNats } from 'belay-harness/nats';
declare const [http, nats, anyName]: [BelayClient, BelayNats, string];
const ticket = { definition: 'triage', intent: 'x', input: { ticketId: 'T' } } as const;
await http.submit({ definition: anyName, intent: 'x', input: { any: 1 } });
// @ts-expect-error
await http.run({ definition: 'triag', intent: 'x' });
// @ts-expect-error
await http.submit({ definition: 'triage', intent: 'x' });
// @ts-expect-error
await nats.submit({ ...ticket, input: { ticketId: 1 } });
// @ts-expect-error
await nats.run({ ...ticket, input: { ticketId: 'T', tiket: 'T' } });
// @ts-expect-error
(await http.run(ticket)).output.urgency;
await nats.consumeOutcomes({ durable: 'd', definition: 'triage' }, (ended) => {
  if (ended.status !== 'completed') return;
  // @ts-expect-error
  ended.output.urgency;
  if (!ended.truncated) ended.output.urgency satisfies 'low' | 'high';
});
await nats.consumeOutcomes({ durable: 'd' }, (ended) => {
  if (ended.status !== 'completed' || ended.truncated) return;
  if (ended.definition === 'triage') ended.output.urgency satisfies 'low' | 'high';
  else ended.output satisfies null;
});
// @ts-expect-error
await nats.consumeOutcomes({ durable: 'd', definition: 'triag' }, () => {});
`;

describe('the examples of the guides', () => {
  beforeAll(async () => {
    install(project.dir);
    const examples = [INTENTS, OUTCOMES, TESTING]
      .flatMap(examplesIn)
      .filter(({ language }) => language === 'ts');
    for (const { file, text } of examples) writeFileSync(join(project.dir, file), text);
    const decorators = { experimentalDecorators: true, emitDecoratorMetadata: true };
    const compilerOptions = { module: 'nodenext', strict: true, types: ['node'], ...decorators };
    expect(await project.belay(['types'])).toMatchObject({ code: 0 });
    writeFileSync(join(project.dir, 'misuses.ts'), MISUSES);
    const files = [...examples.map(({ file }) => file), 'belay-agents.d.ts', 'misuses.ts'];
    writeFileSync(join(project.dir, 'tsconfig.json'), JSON.stringify({ compilerOptions, files }));
    await node(join(ROOT, 'node_modules/typescript/bin/tsc'));
  });

  test.concurrent.each([
    ['submit.js', /^stored as [0-9a-f]{24}\n$/],
    ['submit-bare.js', /^stored as [0-9a-f]{24}\n$/],
    ['wait.js', /^completed Re: Where is my order\?\n0 run_started\n.*\n7 run_ended\n$/s],
    ['typed.js', /^HIGH\n$/],
    ['nest.js', /^Re: Can I change the address\? \(8 events\)\n$/],
    ['support.test.js', /pass 1\n. fail 0/],
  ])('%s compiles, runs and exits', async (file, printed) => {
    expect(await node(file)).toMatch(printed);
  });

  test('curl starts a run and prints its summary', async () => {
    const { text } = examplesIn(INTENTS).find(({ language }) => language === 'sh');
    // This server was given its admin key, so it wrote no such file.
    writeFileSync(join(project.dataDir, 'admin.key'), ADMIN_KEY);
    const { stdout } = await start('sh', '-c', text.replace('http://127.0.0.1:7400', belay.url));
    expect(JSON.parse(stdout)).toMatchObject({ intentId: 'ticket-1', outcome: 'Re: Where is my order?' });
  });

  test.concurrent.for([
    ['outcomes.js', 'earlier completed with 15 tokens\n'],
    ['outcomes-bare.js', 'earlier completed\n'],
  ])('%s hears of a run that ended before it began, and stops at SIGTERM', async ([file, line]) => {
    await sdk.run({ definition: 'assistant', id: 'earlier', intent: 'hi' });
    const service = start(process.execPath, file);
    let printed = '';
    service.child.stdout.on('data', (text) => (printed += text));
    await Promise.race([service, until(() => printed.includes(line))]);
    service.child.kill('SIGTERM');
    expect(await service).toEqual({ stdout: expect.stringContaining(line), stderr: '' });
  });

  test('`belay types` replaces its own file, and no other', async () => {
    expect(await project.belay(['types'])).toMatchObject({ code: 0 });
    const before = readFileSync(join(project.dir, 'submit.ts'), 'utf8');
    const { code, stderr } = await project.belay(['types', '--out', 'submit.ts']);
    expect([code, stderr]).toEqual([2, expect.stringContaining('`belay types` did not write it')]);
    expect(readFileSync(join(project.dir, 'submit.ts'), 'utf8')).toBe(before);
  });
});

describe.concurrent('over NATS', () => {
  test('a resend gives the same run, and a bad intent throws its reason', async () => {
    const intent = { definition: 'picky', id: 'one', intent: 'first' };
    const ended = await sdk.run(intent);
    expect(await sdk.submit(intent)).toEqual(ended);
    for (const [change, reason] of [
      [{ intent: 'second' }, 'already used'],
      [{ definition: 'nobody' }, 'no definition named'],
      [{ definition: 'a b' }, 'definition: expected'],
      [{ intent: 'é'.repeat(600_000) }, 'larger than'],
    ]) {
      const error = await sdk.run({ ...intent, ...change }).catch((thrown) => thrown);
      expect(error).toBeInstanceOf(IntentRejectedError);
      expect(error).toMatchObject({ message: expect.stringContaining(reason), transient: false });
    }
  });

  test('a consumer of outcomes gets what it missed, and again what it failed on', async () => {
    const options = { durable: 'books', definition: 'billed' };
    await (await sdk.consumeOutcomes(options, () => {})).stop();
    await Promise.all(['a', 'b'].map((id) => sdk.run({ definition: 'billed', id, intent: 'hi' })));
    const [failOnce, got] = [new Set(['a']), new Set()];
    await sdk.consumeOutcomes(options, ({ intentId }) => {
      if (failOnce.delete(intentId)) throw new Error('not now');
      got.add(intentId);
    });
    await until(() => got.size === 2);
    expect(got).toEqual(new Set(['a', 'b']));
    await expect(sdk.consumeOutcomes({ durable: 'books' }, () => {})).rejects.toThrow('exists already');
  });

  test('a consumer of events keeps their order through a failure', async () => {
    const [failOnce, got] = [new Set([2]), []];
    await sdk.consumeEvents({ durable: 'audit', definition: 'watched' }, (event) => {
      if (failOnce.delete(event.seq)) throw new Error('not now');
      got.push(event);
    });
    const { events } = await belay.run({ definition: 'watched', intent: 'hi' });
    await until(() => got.length >= events.length);
    expect(got).toEqual(events);
  });
});

test('calls and consumers outlast a wipe, and an impatient call says why it failed', async () => {
  const outcomes = new Set();
  await sdk.consumeOutcomes({ durable: 'lasting', definition: 'picky' }, ({ intentId }) =>
    outcomes.add(intentId),
  );
  const during = sdk.run({ definition: 'picky', id: 'during', intent: 'slowly' });
  await until(() => model.requests.some(({ messages }) => messages.at(-1).content === 'slowly'));
  await nats.kill();
  const unsent = sdk.run({ definition: 'picky', id: 'unsent', intent: 'hi' });
  const impatient = new BelayNats({ url: nats.url, logger: quiet, patienceMs: 50 });
  await expect(impatient.submit({ definition: 'picky', intent: 'hi' })).rejects.toThrow('cannot be reached');
  await impatient.close();

  await nats.restart({ wipe: true });
  slowReply.open({ text: 'At last.' });
  expect(await Promise.all([during, unsent])).toMatchObject([{ outcome: 'At last.' }, { outcome: 'Re: hi' }]);
  await until(() => outcomes.has('during') && outcomes.has('unsent'));
});

test('a server and the SDK reach NATS with a credentials file and mutual TLS', async ({ onTestFinished }) => {
  const [tls, user] = [mutualTls(project.dir), operatorUser(join(project.dir, 'user.creds'))];
  const guarded = await startNats({ config: tls.config + user.config });
  onTestFinished(() => guarded.stop());
  const files = { ...tls.files, creds: user.file };
  const variables = Object.entries(files).map(([name, path]) => [`BELAY_NATS_${name.toUpperCase()}`, path]);
  await project.serve([], {
    BELAY_NATS_URL: guarded.url,
    BELAY_DATA: 'guarded',
    BELAY_STORE_URL: undefined,
    ...Object.fromEntries(variables),
  });
  const client = new BelayNats({ url: guarded.url, files });
  onTestFinished(() => client.close());
  expect(await client.run({ definition: 'picky', intent: 'psst' })).toMatchObject({ outcome: 'Re: psst' });
});

test('the test runtime names a mistyped double and a script that runs out, and calls no model', async () => {
  const { startTestRuntime } = await built('testing');
  const definitions = join(project.dir, 'definitions');
  await expect(startTestRuntime({ definitions, model: [], tools: { refnd() {} } })).rejects.toThrow('refnd');

  const runtime = await startTestRuntime({ definitions, model: [] });
  const run = await runtime.run({ definition: 'support', intent: 'scripted' }).finally(() => runtime.stop());
  expect(run).toMatchObject({ status: 'failed', outcome: expect.stringContaining('the script has 0') });
  expect(runtime.prompts).toMatchObject([{ messages: [{ text: 'scripted' }] }]);
  expect(JSON.stringify(model.requests)).not.toContain('scripted');
});
