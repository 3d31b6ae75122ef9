import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { createProject, eventsOf, until } from '../support/belay.ts';
import { hang, json } from '../support/tool-server.ts';
import {
  agent,
  forEachOf,
  runsOf,
  runsReaching,
  startOutside,
  triggerReaching,
} from '../support/triggered.ts';

const SECONDLY = { schedule: '* * * * * *', intent: 'tick' };
const listing = (name) => ({
  triggers: [{ ...SECONDLY, intent: 'work {{ item.id }}', forEach: forEachOf(name) }],
});
const dueAtOf = ({ intentId }) => intentId.slice('* * * * * *:'.length);

let outside, project, belay;

beforeAll(async () => {
  outside = await startOutside();
  for (const name of ['work', 'broken', 'cut']) outside.lists[name] = () => json([]);
  project = createProject({
    ...outside.files,
    ...agent('clock', { triggers: [SECONDLY] }),
    ...agent('halted', { triggers: [SECONDLY] }),
    ...agent('deleted', { triggers: [SECONDLY] }),
    ...agent('listener', { triggers: [{ subject: 'orders.*', intent: 'look' }] }),
    ...agent('work', {
      ...listing('work'),
      input: { type: 'object', properties: { n: { type: 'number' } } },
    }),
    ...agent('broken', listing('broken')),
    ...agent('cut', listing('cut')),
  });
  belay = await project.serve();
});

afterAll(async () => {
  await project?.close();
  await outside?.close();
});

/** Waits until a firing that began after now has started, which shows that time has passed for every schedule. */
async function twoSecondsOfFirings() {
  const later = new Date(Date.now() + 2000).toISOString();
  await triggerReaching(belay, 'clock', ({ lastFiring }) => lastFiring?.dueAt > later);
}

describe.concurrent('while it serves', () => {
  test('a worklist makes one run for each good item, and none again when an item changes', async () => {
    const items = (n) => [{ id: 'a', n }, { n }, { id: 'b', n: 'text' }, { id: 7, n }, { id: 7, n }];
    outside.lists.work = () => json(items(1));
    await runsReaching(belay, 'work', 2);
    outside.lists.work = () => json([...items(2), { id: 'c', n: 2 }]);
    const { lastFiring, lastError } = await triggerReaching(belay, 'work', (it) => it.lastFiring.known === 4);

    expect(lastFiring).toMatchObject({ found: 6, started: 0, refused: 2 });
    expect(lastError.message).toMatch(/^Item 2: .*id/);
    const runs = await runsOf(belay, 'work');
    expect(runs.map(({ intentId }) => intentId).toSorted()).toEqual(['list:7', 'list:a', 'list:c']);
    const run = await belay.ended(runs.find(({ title }) => title === 'work a').runId);
    expect([run.requester, eventsOf(run, 'user_intent')[0].input]).toEqual(['trigger', { n: 1 }]);
    outside.lists.work = () => json([]);
  });

  test('a list that fails, is none, or is too long starts nothing, and says why', async () => {
    for (const [reply, words] of [
      [json({}, 403), '403'],
      [json({ rows: [] }), 'must give a list'],
      [json(Array(10_001).fill(1)), '10001 items, which is over the limit of 10000'],
    ]) {
      outside.lists.broken = () => reply;
      await triggerReaching(belay, 'broken', ({ lastError }) => lastError?.message.includes(words));
    }
    outside.lists.broken = () => json([]);
    expect(await runsOf(belay, 'broken')).toEqual([]);
  });

  test('a halt holds a schedule back, and only the latest missed time fires after it', async () => {
    const { haltId } = await belay.post('/api/halts', { definition: 'halted' });
    const at = new Date().toISOString();
    await twoSecondsOfFirings();
    await twoSecondsOfFirings();
    const held = await triggerReaching(belay, 'halted');
    expect(held.state).toBe('halted');
    expect((held.lastFiring?.dueAt ?? at) <= at).toBe(true);

    const lifted = new Date(Date.now() - 1000).toISOString();
    await belay.request('DELETE', `/api/halts/${haltId}`);
    await triggerReaching(belay, 'halted', ({ lastFiring }) => lastFiring?.dueAt > lifted);
    const times = (await runsOf(belay, 'halted')).map(dueAtOf);
    expect(times.filter((time) => time > (held.lastFiring?.dueAt ?? at) && time <= lifted)).toEqual([]);
    await until(() => /schedule of halted fires for .* skips/.test(belay.output.stderr));
  });

  test('a deleted file retires its definition, and putting it back publishes it again', async () => {
    const manual = { definition: 'deleted', intent: 'hello', id: 'by-hand' };
    const { runId } = await belay.run(manual);
    rmSync(join(project.dir, 'definitions/agents/deleted.yaml'));
    await until(async () => (await belay.request('GET', '/api/definitions/deleted')).status === 404);
    const retired = new Date().toISOString();
    await twoSecondsOfFirings();

    expect((await belay.get('/api/definitions')).definitions.map(({ name }) => name)).not.toContain(
      'deleted',
    );
    expect((await belay.request('POST', '/api/agent-runs', { ...manual, id: 'new' })).status).toBe(404);
    expect((await belay.submit(manual)).runId).toBe(runId);

    project.write(agent('deleted', { triggers: [SECONDLY] }));
    await triggerReaching(belay, 'deleted', ({ lastFiring }) => lastFiring?.dueAt > retired);
    const { version, publishedAt } = await belay.get('/api/definitions/deleted');
    const times = (await runsOf(belay, 'deleted')).map(dueAtOf);
    expect([version, times.filter((time) => time > retired && time < publishedAt)]).toEqual([2, []]);
  });

  test('a subject is idle without NATS, which is said once', async () => {
    await twoSecondsOfFirings();
    expect(await triggerReaching(belay, 'listener')).toMatchObject({ trigger: 'orders.*', state: 'idle' });
    expect(belay.output.stderr.match(/is idle without/g)).toHaveLength(1);
  });

  test('a business outcome joins its run once, by ref or by id, and shows beside the cost', async () => {
    const run = await belay.run({ definition: 'issuer', intent: 'issue c-1' });
    const other = await belay.run({ definition: 'issuer', intent: 'issue c-1' });
    const { key } = await belay.post('/api/keys', {
      name: 'till',
      scopes: ['outcomes:write'],
      definition: 'clock',
    });
    const send = (body, as?) => belay.request('POST', '/api/business-outcomes', body, as);
    const sale = { id: 'sale-1', ref: 'c-1', name: 'redeemed', value: 0.1 };

    expect((await send(sale, key)).status).toBe(404);
    for (const { body } of await Promise.all([send(sale), send(sale)]))
      expect(body).toEqual({ ...sale, runId: run.runId });
    await send({ id: 'sale-2', runId: other.runId, name: 'redeemed', value: 0.2 });
    const refused = await Promise.all([
      send(sale, key),
      send({ ...sale, value: 5 }),
      send({ ...sale, runId: other.runId }),
      send({ ...sale, id: 'sale-3', ref: 'c-2' }),
      send({ id: 'sale-4', name: 'redeemed' }),
    ]);
    expect(refused.map(({ status }) => status)).toEqual([404, 409, 409, 404, 400]);

    expect((await belay.trajectory(run.runId)).events.slice(run.events.length)).toMatchObject([
      { type: 'business_outcome', ...sale },
    ]);
    const { usage } = await belay.get('/api/usage?definition=issuer');
    expect(usage).toMatchObject([
      {
        runs: { completed: 2, running: 0 },
        tokens: run.tokens + other.tokens,
        usd: expect.closeTo(run.usd + other.usd, 9),
        outcomes: [{ name: 'redeemed', count: 2, value: 0.3 }],
      },
    ]);
  });
});

test('only a server fires, and it finishes what a crash cut short', async () => {
  let asked = false;
  outside.lists.cut = () => ((asked = true), hang());
  await until(() => asked);
  const cut = (await triggerReaching(belay, 'cut')).lastFiring;
  await belay.kill();
  outside.lists.cut = () => json(Array.from({ length: 70 }, (_, id) => ({ id, n: id })));
  const killed = new Date().toISOString();

  expect((await project.belay(['run', 'issuer', 'hello'])).code).toBe(0);
  const { stdout } = await project.belay(['usage', '--definition', 'issuer']);
  expect(stdout).toMatch(/issuer +1 +3 completed .* 2 redeemed \(0\.3\)/);
  // A new version with the same schedule still owes what was missed.
  project.write(agent('clock', { instructions: 'Changed.', triggers: [SECONDLY] }));
  await until(() => Date.now() > Date.parse(killed) + 2000, 'two times to be missed');
  const restarted = new Date().toISOString();
  belay = await project.serve();

  const runs = await runsReaching(belay, 'cut', 70);
  expect(runs.map(({ metadata }) => metadata.firingId)).toEqual(Array(70).fill(cut.firingId));
  expect(runs.filter(({ startedAt }) => startedAt < restarted)).toEqual([]);
  await triggerReaching(belay, 'clock', ({ lastFiring }) => lastFiring.dueAt > restarted);
  const ticks = await runsOf(belay, 'clock');
  expect(ticks.filter(({ startedAt }) => startedAt > killed && startedAt < restarted)).toEqual([]);
  const skip = await until(() =>
    /schedule of clock fires for \S+ and skips .* from (\S+) on/.exec(belay.output.stderr),
  );
  expect(skip[1] < (await belay.get('/api/definitions/clock')).publishedAt).toBe(true);
});

test('the log verifies with firings, outcomes and a retirement in it', async () => {
  await belay.stop();
  expect(await project.belay(['verify'])).toMatchObject({ code: 0 });
});
