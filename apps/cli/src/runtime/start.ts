// oxlint-disable-next-line no-unassigned-import -- must run before any decorator does
import 'reflect-metadata';
import { UserError, type Environment, type Logger } from '@belay/contracts';
import { BusTransport, PlatformModule, sleep, type Platform } from '@belay/service';
import { Metrics, startTracing } from '@belay/telemetry';
import { destination, pino } from 'pino';
import { openBus, systemPlatform } from './adapters.ts';
import { ensureAdminKey } from './admin-key.ts';
import { startApplication } from './application.ts';
import { publish, publishOnChange, readFolder } from './publishing.ts';
import { writeServerFile } from './server-file.ts';
import { openLedger, workerModules, type Outside } from './services.ts';
import { SERVICES, type ServiceName, type Settings } from './settings.ts';
import type { SignIn } from './sign-in.ts';
import { Teardown } from './teardown.ts';

export interface RuntimeOptions {
  readonly settings: Settings;
  readonly environment: Environment;
  readonly services: readonly ServiceName[];
  /**
   * `serve` is a server. `run` is quiet, takes any free loopback port and publishes the folder once.
   * `inspect` does the same for reading and deciding alone: it publishes nothing and moves no run on.
   */
  readonly mode: 'serve' | 'run' | 'inspect';
  /** Ends a start that is waiting for NATS. */
  readonly signal?: AbortSignal;
  /** Called if the bus turns out to serve another store. The runtime must then be stopped. */
  readonly onDisplaced?: (error: UserError) => void;
  readonly outside?: Outside;
  readonly signIn?: SignIn | undefined;
}

export interface Runtime {
  readonly url: string | undefined;
  readonly adminKey: string | undefined;
  /** Takes no more work, lets the work in hand finish for up to `BELAY_DRAIN`, and closes everything. */
  stop(): Promise<void>;
}

/** After the drain, aborted tools still get this long to report. */
const LAST_REPORTS_MS = 2000;
/** A command's own ledger is surely there, but may first have a long log to project or seal. */
const OWN_LEDGER_TIMEOUT_MS = 3_600_000;

export async function startRuntime(options: RuntimeOptions): Promise<Runtime> {
  const { settings, services, mode } = options;
  if (mode === 'serve' && settings.natsUrl === undefined && services.length < SERVICES.length) {
    throw new UserError(
      `Running ${services.join(' and ')} apart from the other services needs BELAY_NATS_URL.`,
    );
  }
  const logger = createLogger(options);
  const teardown = new Teardown(logger);
  try {
    return { ...(await start(options, logger, teardown)), stop: () => teardown.run() };
  } catch (error) {
    await teardown.run();
    throw error;
  }
}

function createLogger({ settings, services, mode }: RuntimeOptions): Logger {
  const level = settings.logLevel ?? (mode === 'serve' ? 'info' : 'silent');
  const base = {
    pid: process.pid,
    service: services.length === SERVICES.length ? 'all' : services.join(','),
  };
  const formatters = { level: (label: string): object => ({ level: label }) };
  return pino(
    { level, base, formatters, timestamp: pino.stdTimeFunctions.isoTime },
    destination({ fd: 2, sync: true }),
  );
}

async function start(
  options: RuntimeOptions,
  logger: Logger,
  teardown: Teardown,
): Promise<Omit<Runtime, 'stop'>> {
  const { settings, environment, services, mode, signIn } = options;
  const embedded = settings.natsUrl === undefined;
  const publishing = { dir: settings.definitionsDir, environment, logger, ifNew: !embedded };
  const publishes = services.includes('ledger') && mode !== 'inspect';
  const republisher = publishes && embedded && mode === 'serve' ? publishOnChange(publishing) : undefined;
  const bundle = publishes ? await readFolder(publishing, mode === 'run') : undefined;

  const serviceName = services.length === SERVICES.length ? 'belay' : `belay-${services.join('-')}`;
  const tracing = await startTracing({ environment, serviceName });
  teardown.add(() => tracing?.close());
  const bus = await openBus(settings, services, logger, options.signal);
  teardown.add(() => bus.close());
  const closing = new AbortController();
  const requestTimeoutMs = embedded && mode !== 'serve' ? OWN_LEDGER_TIMEOUT_MS : undefined;
  const platform = { ...systemPlatform(bus, logger, closing.signal), tracer: tracing, requestTimeoutMs };
  const { signal, outside, onDisplaced = (): void => {} } = options;
  const serving = mode === 'serve';
  const surroundings = {
    settings,
    environment,
    platform,
    teardown,
    tracing,
    serving,
    signal,
    outside,
    onDisplaced,
  };
  // Beside a cluster, a ledger that only inspects would take requests from the ledgers that do the work.
  const withLedger = services.includes('ledger') && (embedded || mode !== 'inspect');
  const { ledger, module } = withLedger ? await openLedger(surroundings) : {};
  if (ledger && bundle) await publish(ledger, bundle, publishing);

  const modules = [
    PlatformModule.register(
      platform,
      ledger && { id: bus.id, folded: (...run) => ledger.runs.folded(...run) },
    ),
    ...(module ? [module] : []),
    ...(await workerModules(services, surroundings)),
  ];
  const metrics = new Metrics();
  const transport = new BusTransport(platform, {
    ...settings,
    onWorked: (service, ms): void => metrics.observeWork(service, ms),
  });
  const adminKey = services.includes('gateway') ? ensureAdminKey(settings) : undefined;
  const url = await startApplication(surroundings, { modules, transport, metrics, ledger, adminKey, signIn });
  teardown.add(() => drain(transport, platform, closing, settings.drainMs));

  if (mode !== 'inspect') ledger?.start();
  if (serving) ledger?.triggers.start();
  teardown.add(() => ledger?.stopIntake());
  if (ledger && republisher) {
    republisher.start(ledger);
    teardown.add(() => republisher.stop());
  }
  if (mode === 'serve' && url !== undefined && adminKey !== undefined)
    teardown.add(writeServerFile(settings.dataDir, url));
  return { url, adminKey };
}

async function drain(
  transport: BusTransport,
  { clock }: Platform,
  closing: AbortController,
  drainMs: number,
): Promise<void> {
  const drained = new AbortController();
  const finish = (): void => drained.abort();
  transport.drain().then(finish, finish);
  await sleep(clock, drainMs, drained.signal);
  closing.abort(new Error('The process is shutting down.'));
  await sleep(clock, LAST_REPORTS_MS, drained.signal);
}
