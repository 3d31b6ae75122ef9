// What local and strict models do to a run, played by a scripted server. test/live has a real one.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { eventsOf } from '../support/belay.ts';
import { bodyOf, errorReply } from '../support/model-server.ts';
import { agentWith, auto, createScripted, endpointTool } from '../support/scripted.ts';
import { json } from '../support/tool-server.ts';

const output = { type: 'object', required: ['n'], properties: { n: { type: 'integer' } } };
const input = {
  type: 'object',
  properties: { place: {}, tags: { type: 'array' }, note: { type: 'string' } },
};
const prose = (tokens) => 'The parcel left the depot in the morning. '.repeat(tokens / 9);
let scripted, belay;

beforeAll(async () => {
  // oxlint-disable-next-line unicorn/no-thenable -- a rule's field, and never a function
  const rules = [{ when: "'vip' in args.tags", then: 'forbidden' }];
  scripted = await createScripted(({ tools }) => ({
    'tools/more.yaml': [endpointTool(tools.url, 'tag', { input })],
    'notes.md': 'The shop opens at nine.',
    'agents/tagger.yaml': agentWith('tagger', { tools: [{ ...auto('tag'), rules }] }),
    'agents/plain.yaml': agentWith('plain', { output, tools: [] }),
    'agents/staged.yaml': agentWith('staged', {
      output,
      tools: [],
      workflow: [{ name: 'a' }, { name: 'b' }],
    }),
    'agents/worker.yaml': agentWith('worker', { output }),
    'agents/desk.yaml': agentWith('desk', {
      context: [{ name: 'notes', file: 'notes.md' }],
      tools: [{ ...auto('write'), ends: 'handoff' }],
    }),
  }));
  belay = await scripted.project.serve();
});
afterAll(() => scripted?.close());

/** Also checks that the log rebuilds the last request as it was sent. */
async function play(replies, fields = {}, more = '') {
  const { intent, requests } = scripted.script(replies, fields);
  const run = await belay.run({ ...intent, intent: intent.intent + more });
  const { step } = run.events.findLast(({ promptHash }) => promptHash);
  expect(await belay.get(`/api/agent-runs/${run.runId}/prompts/${step}`)).toEqual(bodyOf(requests.at(-1)));
  return { run, requests, enforced: requests.map((request) => 'response_format' in request) };
}

/** As Ollama answers, in a window of 4,096 tokens. */
const windowed = (reply) => (request) => {
  const sent = Math.round(JSON.stringify(request.messages).length / 4.5);
  return { ...reply, usage: { prompt_tokens: Math.min(sent, 4096), completion_tokens: 5 } };
};

describe.concurrent('a prompt that the server has cut', () => {
  test('is compacted and sent again, and the first reply is paid for but not acted on', async () => {
    const [source, target] = [scripted.endpoint(json(prose(12_000))), scripted.endpoint()];
    const replies = [{ calls: [source.call('read')] }, { calls: [target.call('write')] }, { text: 'Read.' }];

    const { run, requests } = await play(replies.map(windowed));

    const attempt = (number) =>
      belay.request('GET', `/api/agent-runs/${run.runId}/prompts/2?attempt=${number}`);
    expect([(await attempt(1)).body, (await attempt(2)).body]).toEqual(requests.slice(1).map(bodyOf));
    expect([(await attempt(3)).status, (await attempt(0)).status]).toEqual([404, 400]);
    expect(run).toMatchObject({ status: 'completed', outcome: 'Read.' });
    expect(target.requests).toEqual([]);
    expect(eventsOf(run, 'model_failed')).toMatchObject([{ kind: 'overflow' }]);
    expect(eventsOf(run, 'context_compacted')[0].tokensAfter).toBeLessThan(4096);
    expect(eventsOf(run, 'cost').filter(({ wasted }) => wasted)).toMatchObject([{ tokens: 4101 }]);
  });

  test('fails the run if it cannot be made to fit, and names the setting', async () => {
    const { run, requests } = await play([windowed({ text: 'Sure.' })], {}, ` ${prose(9000)}`);

    expect(run).toMatchObject({
      status: 'failed',
      outcome: expect.stringContaining('OLLAMA_CONTEXT_LENGTH'),
    });
    expect(requests).toHaveLength(1);
  });
});

describe.concurrent('`output` is enforced', () => {
  test('at once for an agent without tools', async () => {
    const { run, enforced } = await play([{ text: '{"n":1}' }], { definition: 'plain' });
    expect([run.output, enforced]).toEqual([{ n: 1 }, [true]]);
  });

  test('in the last stage', async () => {
    const { enforced } = await play([{ text: 'A plan.' }, { text: '{"n":1}' }], { definition: 'staged' });
    expect(enforced).toEqual([false, true]);
  });

  test('only for the last answer of an agent with tools', async () => {
    const replies = [{ calls: [scripted.endpoint().call('read')] }, { text: 'One.' }, { text: '{"n":1}' }];
    const { run, enforced } = await play(replies, { definition: 'worker' });
    expect([run.output, enforced]).toEqual([{ n: 1 }, [false, false, true]]);
  });

  test('unless the server refuses, and then the JSON is found behind reasoning and a sentence', async () => {
    const thinking = 'Hm. '.repeat(200).trim();
    const text = `<think>${thinking}</think>Here:\n\`\`\`json\n{"n":1}\n\`\`\``;

    const { run, enforced } = await play([errorReply(400, 'No.'), { text }], { definition: 'plain' });

    expect([run.output, enforced]).toEqual([{ n: 1 }, [true, false]]);
    expect(run.outcome).toMatch(/^Here:/);
    expect(eventsOf(run, 'reasoning')).toMatchObject([{ thinking }]);
    expect(eventsOf(run, 'model_failed')).toEqual([]);
  });
});

test('the guard judges mended arguments, the tool gets them, and the log keeps the original', async () => {
  const endpoint = scripted.endpoint();
  const [good, bad] = ['["new"]', '["vip"]'].map((tags) => endpoint.call('tag', { tags, note: null }));
  const twice = JSON.stringify(bad.args);

  const { run } = await play([{ calls: [good, { name: 'tag', args: twice }] }], { definition: 'tagger' });

  expect(eventsOf(run, 'permission_check').map(({ result }) => result)).toEqual(['allowed', 'denied']);
  expect(endpoint.requests.map(({ body }) => body)).toEqual([{ tags: ['new'] }]);
  expect(eventsOf(run, 'reasoning')[0].calls.map(({ originalArgs }) => originalArgs)).toEqual([
    good.args,
    twice,
  ]);
});

test('roles alternate with context, and in the turn after a hand-off', async () => {
  const turn = { definition: 'desk', thread: 'ann' };
  const first = await play([{ calls: [scripted.endpoint().call('write')] }], turn);
  const second = await play([], turn);

  expect(
    [first, second].map(({ requests }) => requests[0].messages.map(({ role }) => role).join(' ')),
  ).toEqual(['system user', 'system user assistant tool assistant user']);
});
