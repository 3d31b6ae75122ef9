// The commands of the guides to scaling and to rebuilding, on one cluster. The tests build on each other.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { examplesIn } from '../support/doc-examples.ts';
import { startNats } from '../support/nats.ts';
import { agentWith, auto, createScripted, endpointTool } from '../support/scripted.ts';

let nats, world, belay;

/** The `npx belay` lines under a heading, each with the variable that it sets. */
function commandsUnder(page, heading) {
  const { text } = examplesIn(`docs/guides/${page}.md`).find((it) => it.heading === heading);
  return [...text.matchAll(/^(?:(\w+)=(\S+) )?npx belay ([^#\n]+)/gm)].map(([, name, value, rest]) => ({
    args: rest.trim().split(' '),
    env: name ? { [name]: value } : {},
  }));
}

const serve = (heading) =>
  Promise.all(
    commandsUnder('scaling-workers', heading).map(({ args, env }) => world.project.serve(args.slice(1), env)),
  );

async function expectBothPoolsToWork() {
  const [shop, bank] = [world.endpoint(), world.endpoint()];
  const { intent } = world.script([{ calls: [shop.call('read'), bank.call('pay')] }]);
  expect(await belay.ended((await belay.submit(intent)).runId)).toMatchObject({ status: 'completed' });
  expect([shop.requests.length, bank.requests.length]).toEqual([1, 1]);
}

beforeAll(async () => {
  nats = await startNats();
  world = await createScripted(
    ({ tools }) => ({
      'tools/pay.yaml': endpointTool(tools.url, 'pay', { pool: 'payments' }),
      'agents/agent.yaml': agentWith('agent', { tools: ['read', auto('pay')] }),
    }),
    { BELAY_NATS_URL: nats.url },
  );
});

afterAll(async () => {
  await world?.close();
  await nats?.stop();
});

test('the split services do the work, and so do the pools and roles that replace two of them', async () => {
  const [ledger, gateway, executor] = await serve('Split the services');
  belay = gateway;
  await expectBothPoolsToWork();

  await Promise.all([serve('Pools'), serve('Ledger roles')]);
  expect(await Promise.all([ledger.stop(), executor.stop()])).toEqual([0, 0]);
  await expectBothPoolsToWork();
}, 120_000);

test('the commands that show and rebuild projections leave the list of runs as it was', async () => {
  const before = await belay.get('/api/agent-runs');
  const printed = [];
  for (const { args } of commandsUnder('rebuilding-projections', 'Rebuilding projections'))
    printed.push(await world.project.belay(args));
  expect(printed).toMatchObject([
    { code: 0, stdout: expect.stringMatching(/^runs +\d\S* +\d+ /m) },
    { code: 0, stdout: expect.stringMatching(/^Rebuilt runs from/) },
    { code: 0, stdout: expect.stringMatching(/^Rebuilt .*approvals/) },
  ]);
  expect(await belay.get('/api/agent-runs')).toEqual(before);
});
