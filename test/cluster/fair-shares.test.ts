// Each flood is larger than a worker's slots, and lasts until a bystander's run has completed.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { eventsOf, settingsFor, until } from '../support/belay.ts';
import { startNats } from '../support/nats.ts';
import { agentWith, createScripted, gate } from '../support/scripted.ts';
import { json } from '../support/tool-server.ts';

const SLOTS = 4;
const FLOOD = 7;

function files({ model }) {
  // A call is estimated at a dollar, so the budget has room for one at a time.
  const paid = { price: { input: 0, output: 1000 }, params: { max_tokens: 1000 } };
  return {
    'belay.yaml': settingsFor(model, paid, { budgets: { scarce: { limit: 1.5, per: 'total' } } }),
    'agents/slow.yaml': agentWith('slow'),
    'agents/starved.yaml': agentWith('starved', { model: { budget: 'scarce' } }),
  };
}

describe.each(['one process', 'NATS'])('on %s', (where) => {
  let scripted, nats, belay;

  beforeAll(async () => {
    nats = where === 'NATS' ? await startNats() : undefined;
    scripted = await createScripted(files, { BELAY_CONCURRENCY: String(SLOTS), BELAY_NATS_URL: nats?.url });
    if (nats) await scripted.project.serve(['planner', 'tool-executor']);
    belay = await scripted.project.serve(nats ? ['ledger', 'guard', 'gateway'] : []);
  });
  afterAll(async () => {
    await scripted?.close();
    await nats?.stop();
  });

  const submit = async (definition, replies) =>
    (await belay.submit(scripted.script(replies, { definition }).intent)).runId;
  const flood = (start) => Promise.all(Array.from({ length: FLOOD }, start));
  const statuses = (runIds) => Promise.all(runIds.map(async (runId) => (await belay.ended(runId)).status));

  async function expectBystanderToComplete() {
    const { intent } = scripted.script([{ calls: [scripted.endpoint().call('read')] }]);
    expect((await belay.run(intent)).status).toBe('completed');
  }

  test('an agent whose model is slow leaves a slot for another', async () => {
    const { open, opened } = gate();
    let calls = 0;
    const runIds = await flood(() => submit('slow', [() => ((calls += 1), opened)]));
    await until(() => calls >= SLOTS - 1);

    await expectBystanderToComplete();

    expect(calls).toBe(SLOTS - 1);
    open({ text: 'Done.' });
    expect(await statuses(runIds)).toEqual(runIds.map(() => 'completed'));
  });

  test('a tool that hangs leaves a slot for another tool', async () => {
    const { open, opened } = gate();
    const hung = scripted.endpoint(...Array.from({ length: FLOOD }, () => opened));
    const runIds = await flood(() => submit('slow', [{ calls: [hung.call('write')] }]));
    await hung.asked(SLOTS - 1);

    await expectBystanderToComplete();

    expect(hung.requests).toHaveLength(SLOTS - 1);
    open(json({ ok: true }));
    expect(await statuses(runIds)).toEqual(runIds.map(() => 'completed'));
  });

  test('runs wait for budget in the log, and go on in the order in which they came', async () => {
    const { open, opened } = gate();
    const order: number[] = [];
    const start = (place) => submit('starved', [() => (order.push(place), opened)]);
    const runIds = [await start(0)];
    await until(() => order.length === 1);
    for (let place = 1; place < FLOOD; place++) {
      runIds.push(await start(place));
      await belay.reaching(runIds[place], (run) => eventsOf(run, 'budget_awaited').length > 0);
    }

    await expectBystanderToComplete();

    await belay.post(`/api/agent-runs/${runIds[2]}/cancel`);
    open({ text: 'Done.' });
    const runs = await Promise.all(runIds.map((runId) => belay.ended(runId)));
    expect(order).toEqual([0, 1, 3, 4, 5, 6]);
    expect(runs.map((run) => eventsOf(run, 'budget_awaited').length)).toEqual([0, 1, 1, 1, 1, 1, 1]);
    expect(runs.filter(({ status }) => status === 'completed')).toHaveLength(FLOOD - 1);
  });
});
