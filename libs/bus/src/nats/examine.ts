// Tries a server and a user's permissions, for `belay doctor`. It makes no stream or consumer, and stores no message.
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { ClockReading } from '@belay/contracts';
import { JetStreamApiCodes, jetstreamManager, type JetStreamManager } from '@nats-io/jetstream';
import { errors, headers, type NatsConnection } from '@nats-io/transport-node';
import { needsOf, type Permissions } from './needs.ts';
import type { NatsOptions } from './options.ts';
import { connectOnce } from './start-up.ts';
import { readStoreId } from './store-record.ts';
import { isApiError, WORK_STREAM } from './streams.ts';
import { subjects } from './subjects.ts';

export interface ExamineOptions extends Pick<NatsOptions, 'url' | 'files'> {
  readonly services: readonly string[];
}

export interface NatsReport {
  readonly where: string;
  readonly version: string;
  readonly clustered: boolean;
  /** What the services need, and this user lacks. */
  readonly refused: Permissions;
  /** Told by NATS 2.10 and later, once the work stream exists. */
  readonly clock?: ClockReading | undefined;
  /** The store that the bus serves. It is read only for a ledger. */
  readonly storeId?: string | undefined;
}

/** No request, signal, consumer or stream has this name. */
const NOBODY = 'belay-doctor';

/** Throws a `UserError` if the server cannot be used at all. */
export function examineNats({ services, ...address }: ExamineOptions): Promise<NatsReport> {
  const options = { ...address, name: 'belay doctor', inboxPrefix: subjects.inboxes };
  return connectOnce(options, async (connection, where) => {
    const refused = await refusedOf(connection, needsOf(services));
    const manager = await jetstreamManager(connection, { checkAPI: false });
    const unlessAbsent = (error: unknown): undefined => {
      const isRefused = error instanceof Error && error.cause instanceof errors.PermissionViolationError;
      if (!isRefused && !isApiError(error, JetStreamApiCodes.StreamNotFound)) throw error;
    };
    const clock = await readClock(manager, where).catch(unlessAbsent);
    const storeId = services.includes('ledger') ? await readStoreId(manager).catch(unlessAbsent) : undefined;
    const { version = 'unknown', cluster } = connection.info ?? {};
    await connection.close();
    return { where, version, clustered: Boolean(cluster), refused, clock, storeId };
  });
}

/** NATS has no way to ask what is allowed, so each subject is used once, with a message that nothing acts on. */
async function refusedOf(connection: NatsConnection, needs: Permissions): Promise<Permissions> {
  const violations = new Set<string>();
  void (async (): Promise<void> => {
    for await (const status of connection.status()) {
      if (status.type === 'error' && status.error instanceof errors.PermissionViolationError)
        violations.add(`${status.error.operation} ${status.error.subject}`);
    }
  })();
  // A stream refuses a message that is meant for another, JetStream's API one that is not JSON, and a service one with
  // no subject for the reply.
  const misdirected = headers();
  misdirected.set('Nats-Expected-Stream', NOBODY);
  for (const pattern of needs.publish) connection.publish(exampleOf(pattern), '?', { headers: misdirected });
  const subscriptions = needs.subscribe.map((pattern) =>
    connection.subscribe(exampleOf(pattern), { callback() {} }),
  );
  await connection.flush();
  // The server's refusals came before its answer to the flush, but are still on their way to the loop above.
  await nextTurn();
  for (const subscription of subscriptions) subscription.unsubscribe();
  return {
    publish: needs.publish.filter((pattern) => violations.has(`publish ${exampleOf(pattern)}`)),
    subscribe: needs.subscribe.filter((pattern) => violations.has(`subscription ${exampleOf(pattern)}`)),
  };
}

function exampleOf(pattern: string): string {
  return pattern.replace(/[*>]/g, NOBODY);
}

async function readClock({ streams }: JetStreamManager, server: string): Promise<ClockReading | undefined> {
  const askedAt = Date.now();
  const { ts } = await streams.info(WORK_STREAM.name);
  return ts === undefined ? undefined : { server, time: Date.parse(ts), askedAt, answeredAt: Date.now() };
}
