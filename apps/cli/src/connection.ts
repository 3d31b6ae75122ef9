// Finds a runtime for a command to talk to, or starts one for as long as the command needs it.
import { UserError } from '@belay/contracts';
import { BelayClient } from '@belay/sdk';
import { readAdminKey } from './runtime/admin-key.ts';
import { readServerFile } from './runtime/server-file.ts';
import { DEFAULT_PORT, readSettings, SERVICES, type Settings } from './runtime/settings.ts';
import { printNote } from './terminal/output.ts';

export interface Connection {
  readonly client: BelayClient;
  /** Whether the runtime is this process's own, so that nothing goes on once the command ends. */
  readonly embedded: boolean;
}

type Use<Result> = (connection: Connection) => Promise<Result>;

const PROBE_TIMEOUT_MS = 3000;
const LOOPBACK_OF: Readonly<Record<string, string>> = { '0.0.0.0': '127.0.0.1', '::': '::1' };

/** For commands that read or change the log. With no server up, no work starts. */
export function withLedger<Result>(use: Use<Result>): Promise<Result> {
  return connect('inspect', use, requireStore);
}

/** The same, for commands that may be the first to use a store. */
export function withLedgerOnAnyStore<Result>(use: Use<Result>): Promise<Result> {
  return connect('inspect', use);
}

/** For commands that need runs to move. */
export function withWorkers<Result>(use: Use<Result>): Promise<Result> {
  return connect('run', use);
}

async function connect<Result>(
  mode: 'run' | 'inspect',
  use: Use<Result>,
  check?: (settings: Settings) => Promise<void>,
): Promise<Result> {
  const settings = readSettings(process.env);
  const server = await findServer(settings);
  if (server) return use({ client: server, embedded: false });
  if (mode === 'run' && settings.natsUrl) {
    throw new UserError(
      'BELAY_NATS_URL is set but no gateway is up: start one with `belay serve`, or set BELAY_URL to its address.',
    );
  }

  await check?.(settings);
  const { startRuntime } = await import('./runtime/start.ts');
  const services = SERVICES.filter((name) => mode === 'run' || name === 'ledger' || name === 'gateway');
  const runtime = await startRuntime({ settings, environment: process.env, services, mode });
  try {
    for (const warning of runtime.warnings) printNote(warning);
    if (runtime.url === undefined) throw new Error('The embedded runtime has no gateway.');
    const client = new BelayClient({ url: runtime.url, key: settings.key ?? runtime.adminKey });
    // On NATS, this process only lends a gateway to a cluster that goes on without it.
    return await use({ client, embedded: settings.natsUrl === undefined });
  } finally {
    await runtime.stop();
  }
}

/** A mistyped name must not read as an empty store, nor make one. A new project's own folder is empty by rights. */
async function requireStore(settings: Settings): Promise<void> {
  const isNamed = settings.storeUrl !== undefined || Boolean(process.env['BELAY_DATA']);
  // On NATS the cluster's ledgers answer, and this process opens no store.
  if (!isNamed || settings.natsUrl !== undefined) return;
  const { openStoreToRead } = await import('./runtime/adapters.ts');
  await (await openStoreToRead(settings)).close();
}

async function findServer(settings: Settings): Promise<BelayClient | undefined> {
  const key = settings.key ?? readAdminKey(settings);
  const url = settings.url ?? readServerFile(settings.dataDir)?.url;
  if (url !== undefined) return new BelayClient({ url, key });
  return key === undefined ? undefined : probe(settings, key);
}

/** A server on the configured port that does not know our key belongs to another project. */
async function probe({ host, port = DEFAULT_PORT }: Settings, key: string): Promise<BelayClient | undefined> {
  if (port === 0) return undefined;
  const address = LOOPBACK_OF[host] ?? host;
  const authority = `${/^[^[]*:/.test(address) ? `[${address}]` : address}:${port}`;
  const client = new BelayClient({ url: `http://${authority}`, key });
  return client.me({ signal: AbortSignal.timeout(PROBE_TIMEOUT_MS) }).then(
    () => client,
    () => undefined,
  );
}
