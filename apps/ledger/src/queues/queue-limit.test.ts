import { runIdOf } from '@belay/contracts';
import { slotStream } from '@belay/core';
import { pin } from '@belay/core/testing';
import { systemClock } from '@belay/service';
import { expect, it, onTestFinished } from 'vitest';
import { Intake } from '../intake/intake.ts';
import { actor, eventually, ledgersAt } from '../testing/running-ledger.ts';

const full = (words) => ({ refusal: { code: 'overloaded', message: expect.stringContaining(words) } });

/** `shop` has one place, and two runs may wait in any queue. */
async function queuesOfTwo(fields = {}) {
  const world = await ledgersAt('2030-01-01T08:59Z');
  const ledger = await world.start({ mostQueuedRuns: 2 });
  const definitions = [pin({ concurrency: 1, ...fields }), pin({ name: 'chat' })].map(
    ({ definition }) => definition,
  );
  await ledger.definitions.publish({ bundle: { definitions, budgets: [], alerts: [] }, actor });
  const submit = (definition, id, thread) =>
    ledger.runs.submit({ intent: { definition, intent: 'Go.', id, thread }, actor });
  const lineHasEvents = (count) =>
    eventually(async () => expect(await world.store.read(slotStream('shop'), 0, 99)).toHaveLength(count));
  for (const [index, id] of ['a', 'b', 'c'].entries()) {
    await submit('shop', id);
    await submit('chat', id, 'busy');
    await lineHasEvents(index + 1);
  }
  const cancel = (definition, id) => ledger.runs.cancel({ runId: runIdOf(definition, id), actor });
  return { ...world, ledger, submit, cancel };
}

it("refuses an intent while its definition's queue is full, but no resend and no other definition", async () => {
  const { submit, cancel } = await queuesOfTwo();
  await expect(submit('shop', 'd')).rejects.toMatchObject(
    full('2 runs are queued behind the concurrency of shop'),
  );
  await submit('shop', 'c');
  await submit('chat', 'd');
  await cancel('shop', 'a');
  await eventually(() => submit('shop', 'd'));
});

it('refuses an intent while its thread is full, but none of another thread', async () => {
  const { submit, cancel } = await queuesOfTwo();
  await expect(submit('chat', 'd', 'busy')).rejects.toMatchObject(full('2 runs are queued in this thread'));
  await submit('chat', 'e', 'quiet');
  await cancel('chat', 'a');
  await eventually(() => submit('chat', 'd', 'busy'));
});

it("starts a trigger's run only when its queue has room", async () => {
  const triggers = [{ kind: 'schedule', schedule: '0 9 * * *', intent: 'Go.' }];
  const { ledger, store, pass, cancel } = await queuesOfTwo({ triggers });
  const runs = async () => (await ledger.views.runs({ definition: 'shop', limit: 9 })).runs;
  const firings = async () => (await store.readAll({ types: ['firing_started'], limit: 999 })).records;
  pass(60_000);
  await eventually(async () => expect(await firings()).toHaveLength(1));
  await ledger.triggers.look((await firings())[0].stream, 0);
  expect(await runs()).toHaveLength(3);
  await cancel('shop', 'a');
  await eventually(async () => (pass(5000), expect(await runs()).toHaveLength(4)));
});

it('lets no full queue hold up the intake from NATS', async () => {
  const { ledger } = await queuesOfTwo();
  const published = [];
  let take;
  const bus = {
    consume: (_inlet, handler) => ((take = handler), { stop: async () => {} }),
    publish: async ({ json }) => void published.push(JSON.parse(json)),
    maxBytes: 4096,
  };
  const intake = new Intake({ clock: systemClock }, bus, (request) =>
    ledger.runs.submit({ ...request, actor }),
  );
  onTestFinished(() => intake.stop());
  const deliver = (definition, thread) => {
    const payload = Buffer.from(JSON.stringify({ id: 'd', intent: 'Go.', thread }));
    return take({ subject: `belay.intents.${definition}`, payload, id: 'd', header() {} });
  };

  await expect(deliver('shop')).rejects.toThrow('queued behind the concurrency');
  await deliver('chat', 'busy');
  expect(published).toMatchObject([
    { status: 'rejected', reason: expect.stringContaining('in this thread') },
  ]);
});
