import type { Environment } from '@belay/contracts';
import { Client, SdkError, SdkHttpError, type VersionNegotiationMode } from '@modelcontextprotocol/client';
import { describeError } from '../attempt.ts';
import type { Address } from './address.ts';
import { HttpTransport } from './http-transport.ts';
import { StdioTransport } from './stdio-transport.ts';
import { carryStructured } from './structured.ts';
import { UndeliveredError } from './undelivered.ts';

/** The longest delay that a timer takes. The SDK would give up after a minute; here a signal decides. */
export const NO_TIMEOUT = 2 ** 31 - 1;
/** Some older stdio servers ignore a method that they do not know. */
const STDIO_PROBE_MS = 10_000;
const CLIENT = { name: 'belay', version: '1' };

export interface Session {
  readonly client: Client;
  readonly transport: HttpTransport | StdioTransport;
}

/** Connects on the newest revision that the server has. Leaves nothing running if it throws. */
export async function openSession(
  address: Address,
  environment: Environment,
  signal: AbortSignal,
): Promise<Session> {
  try {
    return await connect(address, environment, 'auto', signal);
  } catch (error) {
    // Other older stdio servers exit at any first message but `initialize`.
    if ('url' in address || signal.aborted) throw error;
    return connect(address, environment, 'legacy', signal);
  }
}

async function connect(
  address: Address,
  environment: Environment,
  mode: VersionNegotiationMode,
  signal: AbortSignal,
): Promise<Session> {
  signal.throwIfAborted();
  const transport = 'url' in address ? new HttpTransport(address, environment) : new StdioTransport(address);
  const client = new Client(CLIENT, {
    versionNegotiation: { mode, probe: 'url' in address ? {} : { timeoutMs: STDIO_PROBE_MS } },
    // It would call the tool again by itself.
    inputRequired: { autoFulfill: false },
  });
  const hangUp = (): void => void transport.close();
  signal.addEventListener('abort', hangUp, { once: true });
  try {
    await client.connect(transport, { timeout: NO_TIMEOUT, signal });
    carryStructured(transport);
    return { client, transport };
  } catch (error) {
    await transport.close();
    signal.throwIfAborted();
    const wentAway = error instanceof SdkError || error instanceof UndeliveredError;
    throw wentAway && transport.loss !== undefined ? new Error(transport.loss) : error;
  } finally {
    signal.removeEventListener('abort', hangUp);
  }
}

export function describeFailure(error: unknown): string {
  if (!(error instanceof SdkHttpError)) return describeError(error);
  const body = typeof error.data.text === 'string' ? error.data.text.trim() : '';
  return `HTTP ${error.status}${body && `: ${body}`}`;
}
