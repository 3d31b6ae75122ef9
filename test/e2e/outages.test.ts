import { dirname, join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { BELAY, createProject, eventsOf, settingsFor } from '../support/belay.ts';
import { errorReply } from '../support/model-server.ts';
import { reservePort } from '../support/ports.ts';
import { agentWith, createScripted } from '../support/scripted.ts';
import { json } from '../support/tool-server.ts';
import { agent, forEachOf, runsReaching, startOutside, triggerReaching } from '../support/triggered.ts';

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

  expect(stdout).toMatch(/attempt 1, after \S+, will retry: .*the connection was refused/);
});

test.concurrent("a trigger's list that fails four times in a row is waited for", async ({
  onTestFinished,
}) => {
  const outside = await startOutside();
  let asked = 0;
  outside.lists.work = () => (++asked <= 4 ? json({}, 503) : json([{ id: 1, n: 1 }]));
  const triggers = [{ schedule: '* * * * * *', intent: 'work', forEach: forEachOf('work') }];
  const project = createProject({ ...outside.files, ...agent('worker', { triggers }) });
  onTestFinished(() => project.close().finally(outside.close));
  const server = await project.serve();

  await runsReaching(server, 'worker', 1);

  expect((await triggerReaching(server, 'worker')).lastError).toBeNull();
});

test("a double that keeps throwing is no outage to a user's test", async ({ onTestFinished }) => {
  const { startTestRuntime } = await import(join(dirname(BELAY), 'testing.js'));
  const definitions = join(scripted.project.dir, 'definitions');
  const tools = { read: () => Promise.reject(new Error('No stock.')) };
  const runtime = await startTestRuntime({ definitions, model: [], tools });
  onTestFinished(() => runtime.stop());

  const run = await runtime.run({ definition: 'grounded', intent: 'Go.', input: { place: 'shop' } });

  expect(run).toMatchObject({ status: 'failed', outcome: expect.stringContaining('No stock.') });
});
