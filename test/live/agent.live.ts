// Belay with a real model on a real server. The tests assert on what Belay did, never on the model's wording.
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { createProject, eventsOf, until } from '../support/belay.ts';
import { reservePort } from '../support/ports.ts';
import { json, startToolServer } from '../support/tool-server.ts';
import { SERVERS } from './servers.mjs';

const SERVER = process.env.BELAY_TEST_LIVE_SERVER ?? 'ollama';
const WAIT_MS = 540_000;
const order = { type: 'string' };
const OUTPUT = {
  type: 'object',
  required: ['status'],
  properties: { status: { enum: ['shipped', 'pending', 'lost'] } },
};
let stopModel, baseUrl, shop, project, belay;

function files() {
  const params = { temperature: 0, seed: 1, max_tokens: 96 };
  const model = (name) => ({ model: name, baseUrl, params, timeout: '8m', retry: { attempts: 1 } });
  const tool = (name, effect, description, properties) => ({
    name,
    effect,
    description,
    input: { type: 'object', required: Object.keys(properties), properties },
    http: { url: `${shop.url}/${name}` },
  });
  const agent = (name, rest) => ({ name, instructions: 'You help a shop.', loop: { maxSteps: 4 }, ...rest });
  // oxlint-disable-next-line unicorn/no-thenable -- a rule's field, and never a function
  const rules = [{ when: 'args.amount > 100', then: 'review' }];
  return {
    'belay.yaml': { models: { default: model('roomy'), cramped: model('cramped') } },
    'tools/shop.yaml': [
      tool('get_order', 'read', 'Get the status of an order.', { order }),
      tool('refund', 'write', 'Refund an amount for an order.', { order, amount: { type: 'number' } }),
    ],
    'agents/clerk.yaml': agent('clerk', {
      tools: ['get_order', { name: 'refund', authority: 'auto', rules }],
    }),
    'agents/sorter.yaml': agent('sorter', { output: OUTPUT }),
    'agents/tracker.yaml': agent('tracker', { tools: ['get_order'], output: OUTPUT }),
    'agents/reader.yaml': agent('reader', { model: 'cramped' }),
  };
}

beforeAll(async () => {
  const port = await reservePort();
  stopModel = await SERVERS[SERVER](port);
  shop = await startToolServer(({ path, body }) =>
    json(path === '/refund' ? { refunded: body.amount } : { order: body.order, status: 'shipped' }),
  );
  baseUrl = `http://127.0.0.1:${port}/v1`;
  project = createProject(files());
  belay = await project.serve();
});

afterAll(async () => {
  await stopModel?.();
  await shop?.close();
  // This replays every run.
  await project?.close();
});

/** The trajectory, once the run has ended or waits for a person. */
async function settled(runId) {
  const isSettled = async () => (await belay.get(`/api/agent-runs/${runId}?wait=30s`)).status !== 'running';
  await until(isSettled, `run ${runId}`, WAIT_MS);
  const run = await belay.trajectory(runId);
  for (const { text, calls } of eventsOf(run, 'reasoning'))
    console.log(
      `${run.definition}:`,
      text,
      ...calls.map(({ tool, args }) => `${tool} ${JSON.stringify(args)}`),
    );
  return run;
}

const play = async (intent) => settled((await belay.submit(intent)).runId);
const bodiesAt = (wanted) => shop.requests.filter(({ path }) => path === wanted).map(({ body }) => body);
const proposedIn = (run) => eventsOf(run, 'reasoning').flatMap(({ calls }) => calls.map(({ args }) => args));
const inputTokens = (run) => eventsOf(run, 'reasoning').map(({ usage }) => usage.inputTokens);

test('a read is judged and made, and a second turn goes on from it', async () => {
  const turn = { definition: 'clerk', thread: 'ann' };

  const first = await play({ ...turn, intent: 'Get the status of order A17.' });

  expect(first).toMatchObject({ status: 'completed', outcome: expect.stringMatching(/\w/) });
  expect(eventsOf(first, 'permission_check')).toMatchObject([{ tool: 'get_order', result: 'allowed' }]);
  expect(bodiesAt('/get_order')).toEqual(proposedIn(first));

  const second = await play({ ...turn, intent: 'Refund an amount of 20 for that order.' });

  expect(second.status).toBe('completed');
  expect(inputTokens(second)[0]).toBeGreaterThan(inputTokens(first).at(-1));
  expect(eventsOf(second, 'permission_check')).toMatchObject([{ tool: 'refund', result: 'allowed' }]);
  expect(bodiesAt('/refund')).toEqual(proposedIn(second));
});

test('a large refund waits for a person across a crash, and is then made once', async () => {
  const made = () => bodiesAt('/refund').filter(({ amount }) => amount > 100);

  const waiting = await play({ definition: 'clerk', intent: 'Refund an amount of 500 for order B42.' });

  expect(waiting.status).toBe('waiting');
  await belay.kill();
  belay = await project.serve();
  expect(made()).toEqual([]);

  const [{ approvalId }] = eventsOf(waiting, 'approval_requested');
  await belay.post(`/api/approvals/${approvalId}`, { decision: 'approve' });

  expect((await settled(waiting.runId)).status).toBe('completed');
  expect(made()).toEqual(proposedIn(waiting));
});

test('without tools, the first answer fits `output`', async () => {
  const run = await play({ definition: 'sorter', intent: 'My parcel never came. What is its status?' });

  expect(run.status).toBe('completed');
  expect(OUTPUT.properties.status.enum).toContain(run.output.status);
  expect(eventsOf(run, 'prompt_assembled')).toMatchObject([{ outputEnforced: true }]);
});

test('with tools, the call is made first and the last answer fits `output`', async () => {
  const run = await play({ definition: 'tracker', intent: 'Call get_order for order C9.' });

  expect(run.status).toBe('completed');
  expect(OUTPUT.properties.status.enum).toContain(run.output.status);
  expect(bodiesAt('/get_order')).toContainEqual(proposedIn(run)[0]);
  expect(eventsOf(run, 'prompt_assembled')[0].outputEnforced).toBeUndefined();
});

test('no answer to a prompt that is too long is acted on', async () => {
  const intent = `${'The parcel left the depot in the morning. '.repeat(300)}Answer with one word: when?`;

  const run = await play({ definition: 'reader', intent });

  const cause = SERVER === 'ollama' ? 'OLLAMA_CONTEXT_LENGTH' : 'context size';
  expect(run).toMatchObject({ status: 'failed', fault: 'model', outcome: expect.stringContaining(cause) });
  expect(eventsOf(run, 'model_failed')).toMatchObject([{ kind: 'overflow' }]);
  expect(eventsOf(run, 'reasoning')).toEqual([]);
});

test('belay eval finds a prompt with the wrong return period worse than the right one', async () => {
  const shopWith = (days) => ({
    'belay.yaml': {
      models: {
        default: { model: 'roomy', baseUrl, params: { temperature: 0, max_tokens: 24 }, timeout: '8m' },
      },
    },
    'agents/returns.yaml': {
      name: 'returns',
      instructions: `You help a shop. Customers may return an item within ${days} days.`,
      // This keeps each reply to a few tokens.
      output: {
        type: 'object',
        required: ['days'],
        properties: { days: { type: 'integer' } },
        additionalProperties: false,
      },
    },
  });
  const questions = [
    'How many days do I have to return an item?',
    'Within how many days can I return my lamp?',
    'How long do I have to return an item?',
  ];
  const right = createProject(shopWith(30));
  const wrong = createProject({
    ...shopWith(90),
    'evals/returns/period.yaml': questions.map((question) => ({
      name: question,
      turns: [question],
      expect: ['output.days == 30'],
    })),
  });
  onTestFinished(() => Promise.all([right.close(), wrong.close()]));

  const { code, stdout } = await wrong.belay([
    'eval',
    '--against',
    right.dir,
    '--repeat',
    '2',
    '--concurrency',
    '1',
  ]);

  console.log(stdout);
  expect(stdout).toMatch(/^Against .*: worse /m);
  expect(code).toBe(1);
});
