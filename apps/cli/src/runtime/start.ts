// oxlint-disable-next-line no-unassigned-import -- must run before any decorator does
import 'reflect-metadata';
import { messageOf, UserError, type Environment, type Logger } from '@belay/contracts';
import type { Ledger } from '@belay/ledger';
import { BusTransport, LedgerClient, PlatformModule, sleep, type Platform } from '@belay/service';
import { Module, type DynamicModule } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { destination, pino } from 'pino';
import { packageVersion } from '../version.ts';
import { openBus, systemPlatform } from './adapters.ts';
import { ensureAdminKey } from './admin-key.ts';
import { listen } from './listen.ts';
import { publish, publishOnChange, readFolder } from './publishing.ts';
import { writeServerFile } from './server-file.ts';
import { openLedger, workerModules, type NestModule, type Outside, type Surroundings } from './services.ts';
import { DEFAULT_PORT, SERVICES, type ServiceName, type Settings } from './settings.ts';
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
}

export interface Runtime {
  readonly url: string | undefined;
  readonly adminKey: string | undefined;
  /** Takes no more work, lets the work in hand finish for up to `BELAY_DRAIN`, and closes everything. */
  stop(): Promise<void>;
}

/** After the drain, aborted tools still get this long to report. */
const LAST_REPORTS_MS = 2000;

@Module({})
class RuntimeModule {}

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
  const { settings, environment, services, mode } = options;
  const embedded = settings.natsUrl === undefined;
  const publishing = { dir: settings.definitionsDir, environment, logger, ifNew: !embedded };
  const publishes = services.includes('ledger') && mode !== 'inspect';
  const republisher = publishes && embedded && mode === 'serve' ? publishOnChange(publishing) : undefined;
  const bundle = publishes ? await readFolder(publishing, mode === 'run') : undefined;

  const bus = await openBus(settings, services, logger, options.signal);
  teardown.add(() => bus.close());
  const closing = new AbortController();
  const platform = systemPlatform(bus, logger, closing.signal);
  const { signal, outside, onDisplaced = (): void => {} } = options;
  const serving = mode === 'serve';
  const surroundings = { settings, environment, platform, teardown, serving, signal, outside, onDisplaced };
  // Beside a cluster, a ledger that only inspects would take requests from the ledgers that do the work.
  const withLedger = services.includes('ledger') && (embedded || mode !== 'inspect');
  const { ledger, module } = withLedger ? await openLedger(surroundings) : {};
  if (ledger && bundle) await publish(ledger, bundle, publishing);

  const modules = [
    PlatformModule.register(platform),
    ...(module ? [module] : []),
    ...(await workerModules(services, surroundings)),
  ];
  const transport = new BusTransport(platform, settings);
  const adminKey = services.includes('gateway') ? ensureAdminKey(settings) : undefined;
  const url = await startApplication(options, surroundings, { modules, transport, ledger, adminKey });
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

interface Application {
  readonly modules: NestModule[];
  readonly transport: BusTransport;
  readonly ledger: Ledger | undefined;
  /** Set where the gateway runs. */
  readonly adminKey: string | undefined;
}

async function startApplication(
  { mode }: RuntimeOptions,
  surroundings: Surroundings,
  { modules, transport, ledger, adminKey }: Application,
): Promise<string | undefined> {
  const { settings, teardown } = surroundings;
  if (adminKey === undefined && settings.port === undefined) {
    const root: DynamicModule = { module: RuntimeModule, imports: modules };
    // oxlint-disable-next-line no-unsafe-class-instance-assignment -- Nest declares its options as a class
    const worker = await NestFactory.createMicroservice(root, {
      strategy: transport,
      logger: false,
      abortOnError: false,
    });
    teardown.add(() => worker.close());
    await worker.listen();
    return undefined;
  }
  const { createHttpApplication, GatewayModule, HealthModule } = await import('@belay/gateway');
  const health = HealthModule.register({ problems: () => problemsOf(surroundings, ledger) });
  const { host, mcpHosts, mcpWaitMs } = surroundings.settings;
  const mcp = { boundTo: host, hosts: mcpHosts, waitMs: mcpWaitMs };
  const gateway =
    adminKey === undefined ? [] : [GatewayModule.register({ adminKey, version: packageVersion(), mcp })];
  const application = await createHttpApplication({
    module: RuntimeModule,
    imports: [...modules, health, ...gateway],
  });
  teardown.add(() => application.close());
  application.connectMicroservice({ strategy: transport });
  await application.startAllMicroservices();
  if (mode !== 'serve') return listen(application, '127.0.0.1', 0);
  return listen(application, settings.host, settings.port ?? DEFAULT_PORT);
}

async function problemsOf(
  { platform, teardown }: Surroundings,
  ledger: Ledger | undefined,
): Promise<string[]> {
  if (teardown.started) return ['This process is shutting down.'];
  const busProblem = platform.bus.problem();
  if (busProblem !== undefined) return [busProblem];
  if (ledger) return ledger.problems();
  return new LedgerClient(platform)
    .ask('read_problems', {}, { patienceMs: 0 })
    .catch((error: unknown) => [messageOf(error)]);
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
