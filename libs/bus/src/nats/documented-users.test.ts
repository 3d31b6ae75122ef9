import { STREAMS } from '@belay/contracts';
import { jetstreamManager } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';
import { describe, expect, it, onTestFinished } from 'vitest';
import {
  documentedConfig,
  LONG_ACKS,
  needCurrentNats,
  signedInAs,
} from '../../../../test/support/nats-permissions.ts';
import { connectNatsPublicBus, connectNatsPublicClient } from '../index.ts';
import { busForTest, eventually, recordingLogger, serverForTest } from '../testing/helpers.ts';

const plan = { kind: 'plan', pool: 'default' };

async function bare(url: string, user: string) {
  const connection = await connect({ servers: url, user, pass: `${user}-secret` });
  onTestFinished(() => connection.close());
  return connection;
}

describe.for(['short', 'long'])('with %s subjects for acknowledgements', (form) => {
  async function start(context) {
    if (form === 'long') needCurrentNats(context);
    const { url } = await serverForTest({ config: documentedConfig() + (form === 'long' ? LONG_ACKS : '') });
    return { url, manager: await jetstreamManager(await bare(url, 'ledger')) };
  }

  it.for(['guard', 'worker'])('%s measures a backlog, and clears it', async (user, context) => {
    const { url, manager } = await start(context);
    const ledger = await busForTest(signedInAs(url, 'ledger'));
    const worker = await busForTest(signedInAs(url, user));
    for (const id of ['a', 'b', 'c']) await ledger.enqueue(plan, id, id);
    // The server tells a consumer of a message only after it has acknowledged it.
    await eventually(async () =>
      expect(await worker.queueLoads()).toMatchObject([{ ...plan, waiting: 3, inHand: 0 }]),
    );

    const counts: number[] = [];
    const options = { kinds: ['plan'], pools: ['default'], concurrency: 1 };
    await worker.consume(options, async (_kind, { count }) => void counts.push(count));
    await eventually(async () => expect((await manager.streams.info('BELAY_WORK')).state.messages).toBe(0));
    expect(counts).toEqual([1, 1, 1]);
  });

  it.for(['outcomes', 'events'])('shop acknowledges %s', async (what, context) => {
    const { url, manager } = await start(context);
    const as = (user: string) => ({ url: signedInAs(url, user), name: user, logger: recordingLogger() });
    const ledger = await connectNatsPublicBus({ ...as('ledger'), ackWaitMs: 60_000, onDisplaced() {} });
    onTestFinished(() => ledger.close());
    const shop = await connectNatsPublicClient(as('shop'));
    onTestFinished(() => shop.close());
    await manager.jetstream().publish(`belay.${what}.agent.run`, '{}');

    const feed = { stream: STREAMS[what], name: 'shop', subject: `belay.${what}.>`, concurrency: 1 };
    await shop.consume({ ...feed, ordered: false, temporary: false }, async () => {});
    await eventually(async () => {
      const [consumer] = await manager.consumers.list(STREAMS[what]).next();
      expect(consumer.ack_floor.stream_seq).toBe(1);
    });
  });
});

it("does not let the long form's permission cover the short form of another stream", async () => {
  const { url } = await serverForTest({ config: documentedConfig() });
  const shop = await bare(url, 'shop');
  await expect(shop.request('$JS.ACK.BELAY_INTENTS.ledger.BELAY_OUTCOMES.1.1.1.0', '+ACK')).rejects.toThrow(
    /Permissions Violation/,
  );
});
