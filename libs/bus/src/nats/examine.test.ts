import { jetstreamManager } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';
import { expect, it, onTestFinished, vi } from 'vitest';
import { documentedConfig, signedInAs, userOf } from '../../../../test/support/nats-permissions.ts';
import { examineNats } from '../index.ts';
import { busForTest, PATIENT, recordingLogger, serverForTest } from '../testing/helpers.ts';
import { needsOf } from './needs.ts';

const SERVICES = ['ledger', 'planner', 'guard', 'tool-executor', 'gateway'];
const NOTHING = { publish: [], subscribe: [] };

const examineAs = (url: string, user: string, ...services: string[]) =>
  examineNats({ url: signedInAs(url, user), services });

it('finds that each documented user has what its services need, and not what others need', async () => {
  const { url } = await serverForTest({ config: documentedConfig() });
  for (const service of SERVICES)
    expect((await examineAs(url, userOf(service), service)).refused).toEqual(NOTHING);

  const asGuard = (await examineAs(url, 'worker', 'guard')).refused;
  expect(asGuard.publish).toContain('belay.ledger.any.record_verdicts');
  expect(asGuard.subscribe).toContain('_INBOX.belay.private.>');
  expect(asGuard.subscribe).toContain('belay.ledger.any.check_answer');
  expect((await examineAs(url, 'guard', 'ledger')).refused.publish).toContain('belay.work.>');
  expect((await examineAs(url, 'shop', 'planner')).refused).toEqual(needsOf(['planner']));
});

it('tries every subject that the docs let a service publish on, but for the one that would have an effect', () => {
  const [, listed] = /SERVICE_PUBLISH: (\[[^\]]*\])/.exec(documentedConfig())!;
  const tried = [...needsOf(['planner']).publish, 'belay.ledger.bus.reset'];
  expect(new Set(tried)).toEqual(new Set(JSON.parse(listed)));
});

it('names just the permissions that were taken away', async () => {
  const missing = ['$JS.API.STREAM.MSG.GET.BELAY_WORK', '$JS.ACK.*.*.BELAY_WORK.*.*.*.*.*.>'];
  const config = missing.reduce(
    (text, subject) => text.replace(`"${subject}"`, '"other"'),
    documentedConfig(),
  );
  const { url } = await serverForTest({ config });
  expect((await examineAs(url, 'worker', 'gateway')).refused).toEqual({ publish: missing, subscribe: [] });
});

it('makes no stream or consumer, stores no message and disturbs no service', async () => {
  const { url } = await serverForTest();
  const connection = await connect({ servers: url });
  onTestFinished(() => connection.close());
  const { streams } = await jetstreamManager(connection);
  await examineNats({ url, services: SERVICES });
  expect(await streams.names().next()).toEqual([]);

  const logger = recordingLogger();
  const bus = await busForTest(url, { logger });
  const handler = vi.fn(async () => {});
  await bus.serve('record_verdicts', handler);
  await bus.consume({ kinds: ['plan'], pools: 'all', concurrency: 1 }, handler);
  await examineNats({ url, services: SERVICES });
  await bus.request('record_verdicts', 'after it', PATIENT);
  expect(handler.mock.calls).toEqual([['after it']]);
  expect(logger.lines).toEqual([]);
  expect((await streams.info('BELAY_WORK')).state).toMatchObject({ last_seq: 0, consumer_count: 0 });
});
