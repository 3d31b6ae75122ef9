// The examples of the guides to trying a change: replay, evals and rollouts.
import { cpSync, existsSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import {
  calling,
  commandsOf,
  filesOf,
  serveProject,
  standIn,
  type,
  write,
} from '../../../../test/support/guide-project.ts';
import { json, startToolServer } from '../../../../test/support/tool-server.ts';

async function shopTools() {
  const shop = await startToolServer(() => json({}));
  onTestFinished(() => shop.close());
  const http = { url: shop.url };
  const reads = ['get_order', 'search_help'].map((name) => ({ name, effect: 'read', http }));
  return { 'tools/shop.yaml': [...reads, { name: 'refund', http }] };
}

test('replay: a run is replayed, forked and back-tested', async () => {
  const agent = { name: 'a', model: { fallback: ['backup'] }, tools: ['get_order'] };
  const belay = await serveProject({ ...(await shopTools()), 'agents/a.yaml': agent });
  const run = await belay.run({ definition: 'a', intent: JSON.stringify([calling('get_order')]) });
  write({ 'agents/a.yaml': { ...agent, instructions: 'Be brief.' } });
  await type('belay publish');
  const [replay, prompt, show, fork, forkElsewhere, copy, backtest] = commandsOf('replay');

  await type(replay, run);
  expect(await type(prompt, run)).toContain('get_order');
  expect(await type(show, run)).toMatch(/^ *8 /m);
  for (const line of [fork, forkElsewhere]) await type(line, run);
  const { runs } = await belay.client.listRuns({});
  expect(runs.filter(({ forkedFrom }) => forkedFrom).map((it) => it.definitionVersion)).toEqual([2, 1]);

  await type(copy);
  await type(backtest);
  write({ 'agents/a.yaml': { ...agent, tools: [{ name: 'get_order', authority: 'review' }] } }, 'proposed');
  expect(await type(backtest, {}, 1)).toContain(run.runId);
});

test('evals: the cases pass for an agent that refunds, and a conversation becomes one', async () => {
  const refunding = [calling('get_order', { id: 'o1' }), calling('refund', { amount: 30 })];
  const script = standIn({
    'Yes, please.': refunding,
    'Is o1 cancelled yet?': refunding.slice(0, 1),
    'Please look again and refund it.': refunding,
    'It is o1.': refunding,
    judge: ['{"reason": "A script says so.", "pass": true}'],
    'Hello. How can I help you?': ['It is o1.'],
    'Done.': ['[END]'],
  });
  const agent = { name: 'support', tools: ['get_order', 'search_help', 'refund'] };
  const belay = await serveProject({
    ...filesOf('evals'),
    ...(await shopTools()),
    'agents/support.yaml': agent,
    'stand-in.js': script,
  });
  const [once, repeated, compared, add] = commandsOf('evals');

  expect(JSON.parse(await type(`${once} --json`))).toMatchObject({ cases: 3, passK: [1] });
  // One case is enough to show the options.
  expect(await type(`${repeated} --case vague`)).toContain('pass^4');
  expect(await type(`${compared} --case vague`)).toMatch(/cannot tell/i);
  const run = await belay.run({ definition: 'support', intent: 'Is o1 cancelled yet?' });
  await type(add, run);
  expect(existsSync(`definitions/evals/support/${run.runId}.yaml`)).toBe(true);
});

test('rollouts: a candidate is tried, promoted and rolled back', async () => {
  const belay = await serveProject({ 'agents/support.yaml': { name: 'support' } });
  cpSync('definitions', 'next', { recursive: true });
  write(filesOf('rollouts'), '.');
  const [start, status, widen, promote, rollBack] = commandsOf('rollouts');
  const live = async () => (await belay.get('/api/definitions/support')).version;

  await type(start);
  expect(await type(status)).toContain('coupon_redeemed');
  await type(widen);
  expect([await live(), await type(status)]).toEqual([1, expect.stringContaining('50%')]);
  await type(promote);
  expect(await live()).toBe(2);
  await type(rollBack);
  expect(await live()).toBe(1);
});
