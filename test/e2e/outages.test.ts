import { afterAll, beforeAll, expect, test } from 'vitest';
import { eventsOf, settingsFor } from '../support/belay.ts';
import { errorReply } from '../support/model-server.ts';
import { reservePort } from '../support/ports.ts';
import { agentWith, createScripted } from '../support/scripted.ts';
import { json } from '../support/tool-server.ts';

let scripted, belay;

beforeAll(async () => {
  const baseUrl = `http://127.0.0.1:${await reservePort()}/v1`;
  scripted = await createScripted(({ model }) => {
    const main = settingsFor(model).models.default;
    const context = [{ name: 'stock', tool: 'read', args: { place: '{{ input.place }}' } }];
    return {
      'belay.yaml': {
        models: { default: main, dead: { ...main, baseUrl } },
        budgets: { models: { limit: 50, per: 'total' } },
      },
      'agents/grounded.yaml': agentWith('grounded', { context }),
      'agents/stranded.yaml': agentWith('stranded', {
        model: { use: 'dead', budget: 'models' },
        loop: { timeout: '4s' },
      }),
    };
  });
  belay = await scripted.project.serve();
});
afterAll(() => scripted?.close());

test.concurrent('a model that fails four times in a row is waited for', async () => {
  const failures = [429, 503, 503, 429].map((status) => errorReply(status, 'Later.'));

  const run = await belay.run(scripted.script(failures).intent);

  expect(run).toMatchObject({ status: 'completed', tokens: 15 });
});

test.concurrent('a context source that fails four times in a row is waited for', async () => {
  const endpoint = scripted.endpoint(...Array(4).fill(json({}, 503)));
  const input = endpoint.call('read').args;

  const run = await belay.run(scripted.script([], { definition: 'grounded', input }).intent);

  expect(run.status).toBe('completed');
  expect(eventsOf(run, 'read_failed').map(({ attempt }) => attempt)).toEqual([1, 2, 3, 4]);
  expect(endpoint.requests).toHaveLength(5);
});

test.concurrent('a refused connection costs nothing, and is named when the run times out', async () => {
  const run = await belay.run({ definition: 'stranded', intent: 'Go.' });

  expect(run).toMatchObject({ status: 'stopped', fault: 'model', usd: 0 });
  expect(run.outcome).toContain('the connection was refused');
  expect(new Set(eventsOf(run, 'model_settled').map(({ usd }) => usd))).toEqual(new Set([0]));
});

test.concurrent('`belay run` says what it waits for', async () => {
  const { stdout } = await scripted.project.belay(['run', 'stranded', 'Go.']);

  expect(stdout).toMatch(/attempt 1, will retry: .*the connection was refused/);
});
