import { pin } from '@belay/core/testing';
import { expect, test } from 'vitest';
import { actor, eventually, ledgersAt } from '../testing/running-ledger.ts';

const ALERTS = [{ on: ['run_failed'], webhook: { url: 'https://hooks.invalid/' } }];

test('a webhook gets the alerts that follow it in the log and no others, whatever the clock said', async () => {
  const world = await ledgersAt('2030-01-01T00:00Z');
  const taken = [];
  const sendWebhook = async (_webhook, { body }) => (taken.push(/reason-\w+/.exec(body)[0]), 200);
  let ledger = await world.start({ sendWebhook });
  const publish = (alerts) =>
    ledger.definitions.publish({ bundle: { definitions: [pin().definition], budgets: [], alerts }, actor });
  async function fail(reason) {
    const intent = { definition: 'shop', id: reason, intent: reason };
    const { runId } = await ledger.runs.submit({ intent, actor });
    const performed = { succeeded: false };
    await ledger.workers.record(runId, { type: 'give_up', taskId: 'any', reason, performed });
  }
  const arrives = (reason) => eventually(() => (world.pass(1000), expect(taken).toContain(reason)));

  await publish([]);
  await fail('reason-before');
  world.setClock('2031-01-01T00:00Z');
  await publish(ALERTS);
  world.setClock('2030-01-01T00:01Z');
  await fail('reason-first');
  await arrives('reason-first');

  await publish([]);
  await fail('reason-between');
  await publish(ALERTS);
  await fail('reason-second');
  await arrives('reason-second');

  await world.stop(ledger);
  ledger = await world.start({ sendWebhook });
  await fail('reason-third');
  await arrives('reason-third');
  expect(taken).toEqual(['reason-first', 'reason-second', 'reason-third']);
});
