// What must hold for a run whichever API its model speaks.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { createProject, eventsOf } from '../support/belay.ts';
import { json, startToolServer } from '../support/tool-server.ts';

const text = '<think>Hm.</think>Here:\n```json\n{"n":1}\n```';
/** Each fills a window of 4,096 tokens, 96 of them from the cache. */
const REPLIES = {
  chat: {
    choices: [{ finish_reason: 'stop', message: { content: text } }],
    usage: { prompt_tokens: 4096, completion_tokens: 4, prompt_tokens_details: { cached_tokens: 96 } },
  },
  responses: {
    status: 'completed',
    output: [{ type: 'message', role: 'assistant', content: [{ type: 'output_text', text }] }],
    usage: { input_tokens: 4096, output_tokens: 4, input_tokens_details: { cached_tokens: 96 } },
  },
  anthropic: {
    content: [{ type: 'text', text }],
    stop_reason: 'end_turn',
    usage: { input_tokens: 4000, output_tokens: 4, cache_read_input_tokens: 96 },
  },
};
const APIS = Object.keys(REPLIES);
let server, project, belay;

beforeAll(async () => {
  server = await startToolServer(({ path }) => json(REPLIES[path.split('/')[1]]));
  const price = { input: 1, output: 1 };
  const entry = (api) => ({ model: 'local', api, baseUrl: `${server.url}/${api}`, price });
  const agent = (name) => ({ name, instructions: 'Help.', model: name, output: { type: 'object' } });
  project = createProject({
    'belay.yaml': { models: Object.fromEntries(APIS.map((api) => [api, entry(api)])) },
    ...Object.fromEntries(APIS.map((api) => [`agents/${api}.yaml`, agent(api)])),
  });
  belay = await project.serve();
});
afterAll(() => Promise.all([project?.close(), server?.close()]));

describe.each(APIS)('on the API %s', (definition) => {
  test('the JSON is found behind reasoning, which is logged apart', async () => {
    const run = await belay.run({ definition, intent: 'Count.' });

    expect(run).toMatchObject({ output: { n: 1 }, outcome: expect.stringMatching(/^Here:/), usd: 0.0041 });
    expect(eventsOf(run, 'reasoning')).toMatchObject([{ thinking: 'Hm.' }]);
  });

  test('a reply to a prompt that was cut is paid for and not used', async () => {
    const run = await belay.run({ definition, intent: 'The parcel left the depot today. '.repeat(700) });

    expect(run).toMatchObject({
      status: 'failed',
      outcome: expect.stringContaining('only 4096'),
      usd: 0.0041,
    });
  });
});
