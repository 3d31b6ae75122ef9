import { afterAll, beforeAll, expect, test } from 'vitest';
import { ADMIN_KEY, eventsOf, settingsFor } from '../support/belay.ts';
import { bodyOf, errorReply } from '../support/model-server.ts';
import { agentWith, createScripted } from '../support/scripted.ts';

let scripted, belay;

beforeAll(async () => {
  scripted = await createScripted(({ model }) => {
    // A tenth of a cent for each token of a reply.
    const main = settingsFor(model, { price: { input: 0, output: 1000 } }).models.default;
    const agents = {
      rich: { model: { budget: 'large' } },
      poor: { model: { budget: 'small' } },
      twice: { model: 'twice', loop: { maxUsd: 2 } },
      brief: { loop: { maxTokens: 1000 } },
      mixed: { model: { use: 'default', fallback: ['unpriced'] } },
    };
    return {
      'belay.yaml': {
        models: {
          default: main,
          twice: { ...main, params: { n: 2 } },
          unpriced: { ...main, price: undefined },
        },
        budgets: { large: { limit: 100, per: 'total' }, small: { limit: 5, per: 'total' } },
      },
      ...Object.fromEntries(
        Object.entries(agents).map(([name, rest]) => [`agents/${name}.yaml`, agentWith(name, rest)]),
      ),
    };
  });
  belay = await scripted.project.serve();
});
afterAll(() => scripted?.close());

async function play(definition, replies = []) {
  const { intent, requests } = scripted.script(replies, { definition });
  return { run: await belay.run(intent), requests };
}

/** A model that writes for as long as it may. */
const rambling = ({ max_tokens: tokens = 100_000, n = 1 }) => ({
  text: 'On and on',
  finishReason: 'length',
  usage: { prompt_tokens: 10, completion_tokens: tokens * n },
});

test('a request with no limit on its cost has no cap', async () => {
  expect((await play('agent')).requests[0]).not.toHaveProperty('max_tokens');
});

test.each([
  ['an answered', []],
  ['a failed', [errorReply(401, 'No.')]],
])('%s request carries the cap that was reserved, and is replayed with it', async (_, replies) => {
  const { run, requests } = await play('rich', replies);

  expect(requests).toMatchObject([{ max_tokens: 8192 }]);
  expect(eventsOf(run, 'model_claimed')).toMatchObject([{ hold: { amount: '8.192' } }]);
  expect(await belay.get(`/api/agent-runs/${run.runId}/prompts/1`)).toEqual(bodyOf(requests[0]));
});

test.each([
  [
    400,
    "This model's maximum context length is 4096 tokens. You requested 10 in the messages, CAP in the completion.",
  ],
  [400, '`max_tokens` must be less than or equal to `4000`'],
  [422, '`inputs` tokens + `max_new_tokens` must be <= 4096'],
])('a cap that the server refuses is halved until it fits: %s %s', async (status, words) => {
  const small = ({ max_tokens: cap }) =>
    cap > 4000 ? errorReply(status, words.replace('CAP', cap)) : { text: 'Done.' };
  const { run, requests } = await play('rich', [small, small, small]);

  expect(run.status).toBe('completed');
  expect(requests.map((it) => it.max_tokens)).toEqual([8192, 4096, 2048]);
  expect(await belay.get(`/api/agent-runs/${run.runId}/prompts/1`)).toEqual(bodyOf(requests[2]));
});

test('a cap goes under the newer name where the server asks for that', async () => {
  const refusal = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.";
  const { run, requests } = await play('rich', [errorReply(400, refusal)]);

  expect(run.status).toBe('completed');
  expect([requests[1].max_tokens, requests[1].max_completion_tokens]).toEqual([undefined, 8192]);
});

test('a refusal that has nothing to do with the cap is not asked again', async () => {
  const { run, requests } = await play('rich', [errorReply(400, 'No such tool type.')]);
  expect([run.status, requests.length]).toEqual(['failed', 1]);
});

test('a small budget pays for shorter replies, and is never overspent', async () => {
  const played = [];
  for (let runs = 0; runs < 4; runs++) played.push(await play('poor', [rambling]));

  expect(played.map(({ requests }) => requests[0]?.max_tokens)).toEqual([4096, 512, 256, undefined]);
  expect(played[0].run.outcome).toContain('max_tokens: 4096');
  expect(played[3].run).toMatchObject({ status: 'stopped', fault: 'policy' });
});

test('loop.maxUsd caps all the choices of a reply together', async () => {
  expect((await play('twice', [rambling])).run.usd).toBe(2);
});

test('loop.maxTokens caps a reply, and holds with a server that reports no usage', async () => {
  const call = scripted.endpoint().call('read');
  const unmetered = { text: 'word '.repeat(400), calls: [call], usage: null };

  const { run, requests } = await play('brief', [unmetered, unmetered, unmetered]);

  expect(run).toMatchObject({ status: 'stopped', unmet: ['finish within loop.maxTokens'] });
  expect(requests.length).toBeLessThan(3);
  expect(requests[0].max_tokens).toBe(1000);
});

test('belay_cost_usd_total does not fall when a call has no price', async () => {
  await play('mixed');
  await play('mixed', [errorReply(401, 'No.')]);

  const headers = { authorization: `Bearer ${ADMIN_KEY}` };
  const metrics = await (await fetch(`${belay.url}/metrics`, { headers })).text();

  expect(metrics).toContain('belay_cost_usd_total{definition="mixed"} 0.005\n');
});
