import { afterEach, expect, test } from 'vitest';
import { until } from '../support/belay.ts';
import { agentWith, auto, createScripted, gate } from '../support/scripted.ts';
import { json } from '../support/tool-server.ts';

let scripted;
afterEach(() => scripted?.close());

const edit = (fields) => scripted.project.write({ 'agents/agent.yaml': agentWith('agent', fields) });
const published = (belay, version) =>
  until(async () => (await belay.get('/api/definitions/agent')).version === version, `version ${version}`);

/** The version that a new run gets, and the instructions that its model is given. */
async function current(belay) {
  const { intent, requests } = scripted.script();
  return [(await belay.run(intent)).definitionVersion, requests[0].messages[0].content];
}

test('a change is published at once, a broken one is not, and a run keeps its version', async () => {
  scripted = await createScripted();
  let belay = await scripted.project.serve();
  const endpoint = scripted.endpoint();
  const pinned = scripted.script([() => new Promise(() => {}), { calls: [endpoint.call('write')] }]);
  const { runId } = await belay.submit(pinned.intent);
  await pinned.asked();

  edit({ instructions: 'Only read.', tools: [auto('read'), auto('write')] });
  await published(belay, 2);
  expect(await current(belay)).toEqual([2, 'Only read.']);

  edit({ instructions: 'Broken.', tools: ['raed'] });
  await until(() => /were not published.*agent\.yaml.*raed/.test(belay.output.stderr));
  expect(await current(belay)).toEqual([2, 'Only read.']);

  edit({ instructions: 'Mended.', tools: [auto('write')] });
  await published(belay, 3);

  // The same content at a start makes no version, and the old run has only the log to go by.
  await belay.kill();
  belay = await scripted.project.serve();
  expect(await current(belay)).toEqual([3, 'Mended.']);
  const run = await belay.ended(runId);
  expect(run.status).toBe('completed');
  expect([...new Set(run.events.map((event) => event.definitionVersion))]).toEqual([1]);
  expect(pinned.requests.map(({ messages }) => messages[0].content)).toEqual(['Help.', 'Help.', 'Help.']);
  expect(endpoint.requests).toHaveLength(1);
});

test('the API publishes to a running server, and the next start leaves that in place', async () => {
  scripted = await createScripted();
  const belay = await scripted.project.serve();
  const { definition } = await belay.get('/api/definitions/agent');

  const definitions = [{ ...definition, instructions: 'From the API.' }];
  await belay.post('/api/definitions', { definitions, budgets: [], alerts: [] });
  expect(await current(belay)).toEqual([2, 'From the API.']);

  await belay.stop();
  expect(await current(await scripted.project.serve())).toEqual([2, 'From the API.']);
});

test('a change made while the server is starting is not missed', async () => {
  scripted = await createScripted();
  const loaded = gate();
  const endpoint = scripted.endpoint(loaded.opened);
  const slowTool = (description) => `
    import { defineTool, z } from 'belay-harness';
    await fetch('${scripted.tools.url}/${endpoint.call('slow').args.place}');
    export default defineTool({ name: 'slow', description: '${description}', input: z.object({}), execute() {} });`;
  scripted.project.write({ 'tools/slow.js': slowTool('Before.') });
  edit({ tools: ['slow'] });
  const starting = scripted.project.serve();
  await endpoint.asked();

  scripted.project.write({ 'tools/slow.js': slowTool('After.') });
  loaded.open(json({}));

  const belay = await starting;
  await until(
    async () => (await belay.get('/api/definitions/agent')).definition.tools[0].description === 'After.',
  );
});
