// The configuration that docs/guides/securing-nats.md gives, on a real nats-server.
import { jetstreamManager } from '@nats-io/jetstream';
import { connect, headers } from '@nats-io/transport-node';
import { expect, it, onTestFinished, vi } from 'vitest';
import { documentedConfig, signedInAs } from '../../../../test/support/nats-permissions.ts';
import { busForTest, eventually, PATIENT, serverForTest } from '../testing/helpers.ts';

const VERDICT_REQUESTS = ['record_verdicts', 'record_checked_answer'];

async function documented() {
  const { url } = await serverForTest({ config: documentedConfig() });
  const join = (user) => busForTest(signedInAs(url, user), { privateInboxes: user !== 'worker' });
  const bare = async (user) => {
    const connection = await connect({
      servers: url,
      user,
      pass: `${user}-secret`,
      inboxPrefix: '_INBOX.belay',
    });
    onTestFinished(() => connection.close());
    return connection;
  };
  const ledger = await join('ledger');
  const verdicts = vi.fn(async () => 'recorded');
  for (const name of VERDICT_REQUESTS) await ledger.serve(name, verdicts);
  await ledger.serve('read_events', async (data) => data);
  return { ledger, verdicts, bare, guard: await join('guard'), worker: await join('worker') };
}

it.each(VERDICT_REQUESTS)('lets the guard send %s, and no other worker', async (name) => {
  const { ledger, guard, worker, verdicts } = await documented();
  for (const options of [PATIENT, { ...PATIENT, prefer: ledger.id }]) {
    await expect(worker.request(name, 'worker', options)).rejects.toThrow(/Permissions Violation/);
    expect(await worker.request('read_events', 'page', options)).toBe('page');
    expect(await guard.request(name, 'guard', options)).toBe('recorded');
  }
  expect(verdicts.mock.calls).toEqual([['guard'], ['guard']]);
});

it('lets only the guard answer for the guard', async () => {
  const { guard, worker } = await documented();
  await worker.serve('check_answer', async () => 'worker');
  await expect(worker.request('check_answer', {}, PATIENT)).rejects.toThrow('Nobody serves');
  await guard.serve('check_answer', async () => 'guard');
  for (const options of [PATIENT, { ...PATIENT, prefer: guard.id }])
    expect(await worker.request('check_answer', {}, options)).toBe('guard');
});

it('gives the guard its work, and hides its replies from other workers', async () => {
  const { ledger, guard, worker, bare } = await documented();
  const listener = await bare('worker');
  const heard = [];
  listener.subscribe('_INBOX.belay.>', { callback: (_error, message) => void heard.push(message.string()) });
  await listener.flush();

  const handler = vi.fn(async () => {});
  await guard.consume({ kinds: ['check'], pools: ['default'], concurrency: 1 }, handler);
  await ledger.enqueue({ kind: 'check', pool: 'default' }, 'one', 'work');
  await eventually(() => expect(handler).toHaveBeenCalled());
  await guard.request('read_events', 'for the guard', PATIENT);
  await worker.request('read_events', 'for a worker', PATIENT);

  await eventually(() => expect(heard).toContain('"for a worker"'));
  expect(heard).not.toContain('"for the guard"');
});

it("lets no worker that has seen one of the guard's reply subjects answer its next request", async () => {
  const { ledger, guard, bare } = await documented();
  const worker = await bare('worker');
  await guard.serve('check_answer', async () => 'checked');
  // The guard fetches a large message from its sender, who so sees where a reply goes.
  const pulls = worker.subscribe('_INBOX.belay.large');
  const label = headers();
  label.set('Belay-Parcel', '_INBOX.belay.large');
  label.set('Belay-Parcel-Bytes', '2');
  const checked = worker.request('belay.ledger.any.check_answer', '', { headers: label, timeout: 20_000 });
  const { value: pull } = await pulls[Symbol.asyncIterator]().next();
  pull.respond('{}');
  await checked;

  await ledger.serve('read_definition', async () => {
    for (let n = 0; n < 36; n++) worker.publish(pull.reply.slice(0, -1) + n.toString(36), '"the worker\'s"');
    await worker.flush();
    return "the ledger's";
  });
  expect(await guard.request('read_definition', {}, PATIENT)).toBe("the ledger's");
});

it('gives a worker no other way to queue work', async () => {
  const { ledger, worker, bare } = await documented();
  const connection = await bare('worker');
  const { streams } = await jetstreamManager(connection, { checkAPI: false });
  await expect(streams.update('BELAY_WORK', { max_msgs: 1 })).rejects.toThrow(/Permissions Violation/);

  const reply = 'belay.work.check.default.one';
  connection.publish('belay.ledger.any.read_events', '"work"', { reply });
  await connection.flush();
  await worker.request('read_events', 'after it', PATIENT);
  const admin = await jetstreamManager(await bare('ledger'));
  await ledger.enqueue({ kind: 'check', pool: 'default' }, 'two', {});
  expect((await admin.streams.info('BELAY_WORK')).state.messages).toBe(1);
});
