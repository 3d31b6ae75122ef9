// oxlint-disable-next-line no-unassigned-import -- must run before any decorator does
import 'reflect-metadata';
import { InFlight } from '@belay/bus';
import { EventEmitter, once } from 'node:events';
import {
  LEDGER_ROLES,
  refuse,
  RefusedError,
  UserError,
  type Bundle,
  type Environment,
  type Logger,
} from '@belay/contracts';
import { attend, Attendance, BusTransport, Members, PlatformModule, type Platform } from '@belay/service';
import { Metrics, startTracing } from '@belay/telemetry';
import { destination, pino } from 'pino';
import { openBus, systemPlatform } from './adapters.ts';
import { ensureAdminKey } from './admin-key.ts';
import { startApplication } from './application.ts';
import { drain } from './drain.ts';
import { requireFreePort } from './listen.ts';
import { hostProjections } from './projections.ts';
import { FolderPublisher } from './publishing.ts';
import { writeServerFile } from './server-file.ts';
import { openLedger, workerModules, type Outside, type Surroundings } from './services.ts';
import { DEFAULT_PORT, SERVICES, type ServiceName, type Settings } from './settings.ts';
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
  /** Published in place of the folder, of which only the code is then used. */
  readonly bundle?: Bundle;
  /** Nothing in the data folder need survive a crash, so the log is not synced, and projections stay in memory. */
  readonly throwaway?: boolean;
  readonly signIn?: SignIn | undefined;
}

export interface Runtime {
  readonly url: string | undefined;
  readonly adminKey: string | undefined;
  /** For a caller that asks the ledger with no gateway between. */
  readonly platform: Platform;
  /** What of the folder was held back, for a command whose log is silent. */
  readonly warnings: readonly string[];
  /** Takes no more work, lets the work in hand finish, and closes everything. */
  stop(): Promise<void>;
}

/** A command's own ledger is surely there, but may first have a long log to project or seal. */
const OWN_LEDGER_TIMEOUT_MS = 3_600_000;

export async function startRuntime(given: RuntimeOptions): Promise<Runtime> {
  // A command has no other ledger to count on, whatever its environment says.
  const options =
    given.mode === 'serve' ? given : { ...given, settings: { ...given.settings, ledgerRoles: LEDGER_ROLES } };
  if (options.mode === 'serve' && options.settings.natsUrl === undefined) requireWhole(options);
  const logger = createLogger(options);
  const teardown = new Teardown(logger);
  const startup = new EventEmitter();
  const started = once(startup, 'started').then(() => {});
  started.catch(() => {});
  try {
    const runtime = await start(options, logger, teardown, started);
    startup.emit('started');
    return { ...runtime, stop: () => teardown.run() };
  } catch (error) {
    startup.emit('error', new RefusedError(refuse('unavailable', 'This process could not start.')));
    await teardown.run();
    throw error;
  }
}

/** Without NATS, no other process can do what this one leaves out. */
function requireWhole({ services, settings: { ledgerRoles } }: RuntimeOptions): void {
  if (services.length < SERVICES.length)
    throw new UserError(
      `Running ${services.join(' and ')} apart from the other services needs BELAY_NATS_URL.`,
    );
  if (ledgerRoles.length < LEDGER_ROLES.length)
    throw new UserError(
      `A ledger with only some roles (BELAY_LEDGER_ROLES=${ledgerRoles.join()}) needs BELAY_NATS_URL.`,
    );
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
  started: Promise<void>,
): Promise<Omit<Runtime, 'stop'>> {
  const { settings, environment, services, mode, signIn, bundle } = options;
  const embedded = settings.natsUrl === undefined;
  const serving = mode === 'serve';
  const publisher =
    services.includes('ledger') && settings.ledgerRoles.includes('runs') && mode !== 'inspect'
      ? new FolderPublisher(settings, environment, logger)
      : undefined;
  const stopWatching = embedded && serving ? publisher?.watch() : undefined;
  const read = bundle
    ? { bundle, problems: [] }
    : await (serving ? publisher?.readIfThere() : publisher?.read());
  const folder = read && { ...read, bundle: options.outside?.rewrite?.(read.bundle) ?? read.bundle };
  const port = settings.port ?? (services.includes('gateway') ? DEFAULT_PORT : undefined);
  if (serving && port !== undefined) await requireFreePort(settings.host, port);

  const closing = new AbortController();
  const surroundings = await connect(options, logger, teardown, closing.signal);
  const { platform } = surroundings;
  // Beside a cluster, a ledger that only inspects would take requests from the ledgers that do the work.
  const withLedger = services.includes('ledger') && (embedded || mode !== 'inspect');
  const { ledger, module } = withLedger ? await openLedger(surroundings) : {};
  const runsLedger = ledger?.has('runs') ? ledger : undefined;
  const reloadProjections =
    ledger?.has('projector') && !bundle ? hostProjections(ledger, surroundings) : undefined;

  const modules = [
    PlatformModule.register(
      platform,
      runsLedger && { id: platform.bus.id, folded: (...run) => runsLedger.runs.folded(...run) },
    ),
    ...(module ? [module] : []),
    ...(await workerModules(services, surroundings)),
  ];
  const metrics = new Metrics();
  if (ledger) metrics.observeLedger(settings.ledgerRoles, () => ledger.ownedPartitions);
  const transport = new BusTransport(platform, {
    ...settings,
    started,
    onWorked: (service, ms): void => metrics.observeWork(service, ms),
  });
  const adminKey = services.includes('gateway') ? ensureAdminKey(settings) : undefined;
  const url = await startApplication(surroundings, { modules, transport, metrics, ledger, adminKey, signIn });

  // Until here nothing has changed and no work is done, so all else that can fail belongs above.
  const warnings = ledger && folder ? await publisher?.publish(ledger, folder) : undefined;
  teardown.add(() => drain(transport, platform, closing, settings.drainMs));

  const attending = attend(platform, { services, pools: settings.pools });
  teardown.add(() => attending.stop());
  if (mode !== 'inspect') ledger?.start();
  if (serving) runsLedger?.triggers.start();
  teardown.add(() => ledger?.stopIntake());
  if (ledger) publisher?.follow(ledger, reloadProjections);
  teardown.add(() => stopWatching?.());
  if (ledger && folder && serving) void publisher?.warnOfLeftOvers(ledger, folder.bundle);
  if (serving && url !== undefined && adminKey !== undefined)
    teardown.add(writeServerFile(settings.dataDir, url));
  return { url, adminKey, platform, warnings: warnings ?? [] };
}

async function connect(
  options: RuntimeOptions,
  logger: Logger,
  teardown: Teardown,
  closing: AbortSignal,
): Promise<Surroundings> {
  const { settings, environment, services, mode } = options;
  const serviceName = services.length === SERVICES.length ? 'belay' : `belay-${services.join('-')}`;
  const tracing = await startTracing({ environment, serviceName });
  teardown.add(() => tracing?.close());
  const bus = await openBus(settings, services, logger, options.signal);
  teardown.add(() => bus.close());
  const requestTimeoutMs =
    settings.natsUrl === undefined && mode !== 'serve' ? OWN_LEDGER_TIMEOUT_MS : undefined;
  const system = systemPlatform(bus, logger, closing);
  const platform = {
    ...system,
    members: settings.natsUrl === undefined ? undefined : new Members(system),
    attendance: services.includes('ledger') ? new Attendance(system) : undefined,
    tracer: tracing,
    requestTimeoutMs,
    writes: new InFlight(),
  };
  const { signal, outside, onDisplaced = (): void => {} } = options;
  const serving = mode === 'serve';
  return {
    settings,
    environment,
    platform,
    teardown,
    tracing,
    serving,
    throwaway: options.throwaway ?? false,
    signal,
    outside,
    onDisplaced,
  };
}
