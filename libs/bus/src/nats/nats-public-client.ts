import { UserError } from '@belay/contracts';
import { type JetStreamManager, jetstreamManager } from '@nats-io/jetstream';
import { headers as newHeaders, nanos } from '@nats-io/transport-node';
import { BusUnavailableError, type Subscription } from '../bus.ts';
import type { IncomingHandler } from '../public-bus.ts';
import type { Feed, PublicClient } from '../public-client.ts';
import { reasonOf } from '../reason.ts';
import { DurableConsumer } from './durable-consumer.ts';
import { Link } from './link.ts';
import type { NatsOptions } from './options.ts';
import { connectPatiently } from './start-up.ts';

const ACK_WAIT_MS = 10_000;
const FORGET_AFTER_MS = 60_000;

async function consume(
  link: Link,
  manager: JetStreamManager,
  feed: Feed,
  handler: IncomingHandler,
): Promise<Subscription> {
  const config = {
    ...(feed.ordered && { max_ack_pending: 1 }),
    ...(feed.temporary && { inactive_threshold: nanos(FORGET_AFTER_MS) }),
  };
  const options = { ...feed, ackWaitMs: ACK_WAIT_MS, config };
  // The consumer waits out, and reports, whatever the caller cannot mend.
  await DurableConsumer.prepare(manager, options).catch((error: unknown) => {
    if (error instanceof UserError) throw error;
  });
  return new DurableConsumer(link, manager, options, handler);
}

function clientOn(link: Link, manager: JetStreamManager): PublicClient {
  const jetstream = manager.jetstream();
  return {
    get maxBytes(): number {
      return link.maxBodyBytes;
    },
    async send(subject, json, fields): Promise<void> {
      link.assertUp();
      const headers = newHeaders();
      for (const [name, value] of Object.entries(fields)) headers.set(name, value);
      await jetstream.publish(subject, json, { headers }).catch((error: unknown) => {
        link.node.noteFailure(error);
        // The client says this whenever no stream captures the subject.
        const missing = error instanceof Error && error.name === 'JetStreamNotEnabled';
        const reason = missing ? 'no ledger has made its stream yet' : reasonOf(error);
        throw new BusUnavailableError(`${link.where} did not store it (${reason}).`, { cause: error });
      });
      link.node.reset();
    },
    listen(subject, listener): () => void {
      const subscription = link.subscribe(subject, ({ data }) => listener(data));
      return () => subscription.unsubscribe();
    },
    onReconnect: (listener) => link.onChange((up) => (up ? listener() : undefined)),
    consume: (feed, handler) => consume(link, manager, feed, handler),
    close: () => link.close(),
  };
}

export function openNatsPublicClient(options: NatsOptions): Promise<PublicClient> {
  return connectPatiently(options, async (connection, where) => {
    const manager = await jetstreamManager(connection, { checkAPI: false });
    return clientOn(new Link(connection, where, options.logger), manager);
  });
}
