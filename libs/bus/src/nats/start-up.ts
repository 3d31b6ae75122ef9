import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf, UserError } from '@belay/contracts';
import { JetStreamApiError } from '@nats-io/jetstream';
import { connect, errors, type NatsConnection, type NodeConnectionOptions } from '@nats-io/transport-node';
import { reasonOf } from '../reason.ts';
import { parseAddress } from './address.ts';
import type { NatsOptions } from './options.ts';
import { securityOf } from './security.ts';
import { NO_SUITABLE_PEERS } from './streams.ts';

const RETRY_MS = 250;
const REMINDER_MS = 15_000;
const DIAL_TIMEOUT_MS = 5_000;
const PING_INTERVAL_MS = 5_000;

/** Refusals that waiting does not mend, although their status is 500. */
const SETUP_MISTAKES: ReadonlySet<number> = new Set([
  10047, // not enough storage
  10052, // invalid stream configuration
  10074, // replicas without a cluster
]);

function dial(reach: NodeConnectionOptions, name: string): Promise<NatsConnection> {
  return connect({
    ...reach,
    name,
    timeout: DIAL_TIMEOUT_MS,
    maxReconnectAttempts: -1,
    reconnectTimeWait: RETRY_MS,
    reconnectJitterTLS: RETRY_MS,
    // Credentials that worked once may work again, when the server's configuration is mended.
    ignoreAuthErrorAbort: true,
    pingInterval: PING_INTERVAL_MS,
    // A stack trace for every request costs more than the request.
    noAsyncTraces: true,
  });
}

/** The rest of a sentence about the server, if waiting cannot mend `error`. */
function mistakeBehind(error: unknown, connection: NatsConnection | undefined): string | undefined {
  if (!(error instanceof Error)) return undefined;
  if (error instanceof errors.AuthorizationError || error instanceof errors.UserAuthenticationExpiredError) {
    return 'refused the credentials: check those in the NATS URL, or the credentials or NKey file';
  }
  if (error.cause instanceof errors.PermissionViolationError) {
    return `does not let this user use ${error.cause.subject}`;
  }
  // The client does not export this class.
  if (error.name === 'JetStreamNotEnabled') {
    if (error.cause instanceof JetStreamApiError) return 'has JetStream switched off for this account';
    if (connection?.info && !connection.info.jetstream) return 'runs without JetStream: start it with -js';
  }
  // A lack of peers has status 400, but passes as the nodes of a cluster come up.
  if (error instanceof JetStreamApiError && error.code !== NO_SUITABLE_PEERS) {
    const refused = error.status === 400 || SETUP_MISTAKES.has(error.code);
    return refused ? `refused to set up a stream: ${error.message}` : undefined;
  }
  if (connection) return undefined;
  if (error.message.includes("'tls'"))
    return 'does not offer TLS, which a tls:// URL or a certificate file requires';
  const code = [error, error.cause].map(codeOf).join();
  return /CERT|UNABLE_TO_VERIFY/.test(code) ? `has an untrusted certificate: ${error.message}` : undefined;
}

type Target = Omit<NatsOptions, 'logger'> & { readonly inboxPrefix?: string };
type Prepare<T> = (connection: NatsConnection, where: string) => Promise<T>;

/** The server did not answer, and waiting may help. */
class NoAnswerError extends UserError {
  readonly detail: string;

  constructor(where: string, reason: string) {
    super(`No answer from ${where} (${reason}).`);
    this.detail = `${where} (${reason})`;
  }
}

/** Connects and runs `prepare`. If either fails, it closes the connection and throws a `UserError`. */
export async function connectOnce<T>(
  { url, files, name, signal, inboxPrefix }: Target,
  prepare: Prepare<T>,
): Promise<T> {
  const address = parseAddress(url);
  const reach = { servers: [...address.servers], inboxPrefix, ...securityOf(address, files) };
  const where = `NATS at ${address.servers.join(', ')}`;
  let connection: NatsConnection | undefined;
  try {
    signal?.throwIfAborted();
    connection = await dial(reach, name);
    // The client forgets a server that was down just now, and may later need it.
    const named = connection.getServers().filter(({ gossiped }) => !gossiped);
    if (named.length < address.servers.length) connection.setServers([...address.servers]);
    signal?.throwIfAborted();
    return await prepare(connection, where);
  } catch (error) {
    const mistake = mistakeBehind(error, connection);
    await connection?.close();
    signal?.throwIfAborted();
    if (mistake) throw new UserError(`${where} ${mistake}.`);
    // The client reports a refused client certificate as silence.
    const silent = reach.tls && !connection && error instanceof errors.TimeoutError;
    const hint = silent ? '; it may be refusing the client certificate, or the lack of one' : '';
    throw new NoAnswerError(where, reasonOf(error) + hint);
  }
}

/** Tries again and again, until it works, the user must act, or the signal fires. */
export async function connectPatiently<T>(
  options: Target & Pick<NatsOptions, 'logger'>,
  prepare: Prepare<T>,
): Promise<T> {
  const { logger, signal } = options;
  let remindedAt = -Infinity;
  for (;;) {
    try {
      return await connectOnce(options, prepare);
    } catch (error) {
      if (!(error instanceof NoAnswerError)) throw error;
      if (performance.now() - remindedAt >= REMINDER_MS) {
        remindedAt = performance.now();
        logger.warn({}, `Waiting for ${error.detail}.`);
      }
    }
    await sleep(RETRY_MS, undefined, { signal }).catch(() => undefined);
  }
}
