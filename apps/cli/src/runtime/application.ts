// The Nest application of one process: a microservice, with an HTTP server if it has a port.
import { join } from 'node:path';
import { messageOf } from '@belay/contracts';
import type { Ledger } from '@belay/ledger';
import { LedgerClient, type BusTransport, type Platform } from '@belay/service';
import type { Metrics } from '@belay/telemetry';
import { Module, type DynamicModule } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { packageVersion } from '../version.ts';
import { listen } from './listen.ts';
import type { NestModule, Surroundings } from './services.ts';
import { DEFAULT_PORT } from './settings.ts';
import type { SignIn } from './sign-in.ts';

@Module({})
class RuntimeModule {}

interface Application {
  readonly modules: NestModule[];
  readonly transport: BusTransport;
  readonly metrics: Metrics;
  readonly ledger: Ledger | undefined;
  /** Set where the gateway runs. */
  readonly adminKey: string | undefined;
  readonly signIn: SignIn | undefined;
}

export async function startApplication(
  surroundings: Surroundings,
  { modules, transport, metrics, ledger, adminKey, signIn }: Application,
): Promise<string | undefined> {
  const { settings, teardown, serving } = surroundings;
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
  const { createHttpApplication, GatewayModule, HealthModule, MetricsModule } =
    await import('@belay/gateway');
  const health = HealthModule.register({ problems: () => problemsOf(surroundings, ledger) });
  const { host, mcpHosts, mcpWaitMs, requestsPerSecond, sessionRequestsPerSecond } = surroundings.settings;
  const mcp = { boundTo: host, hosts: mcpHosts, waitMs: mcpWaitMs };
  const consoleDir = join(import.meta.dirname, 'console');
  const oidc = settings.oidc && {
    ...settings.oidc,
    fetch: (await import('@belay/outbound')).createFetch(surroundings.environment),
  };
  const options = {
    version: packageVersion(),
    oidc,
    sessionRequestsPerSecond,
    publicUrl: settings.publicUrl,
    mcp,
    requestsPerSecond,
    signIn,
    consoleDir,
  };
  const gateway = adminKey === undefined ? [] : [GatewayModule.register({ ...options, adminKey })];
  const needsKey = adminKey !== undefined;
  const render = (): Promise<string> =>
    needsKey ? renderWithSystem(metrics, surroundings.platform) : metrics.render();
  const application = await createHttpApplication(
    {
      module: RuntimeModule,
      imports: [...modules, health, MetricsModule.register({ render, needsKey }), ...gateway],
    },
    settings.corsOrigins,
  );
  teardown.add(() => application.close());
  application.connectMicroservice({ strategy: transport });
  await application.startAllMicroservices();
  if (!serving) return listen(application, '127.0.0.1', 0);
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

/** What cannot be read is left out, so that a scrape during an outage still shows the rest. */
async function renderWithSystem(metrics: Metrics, platform: Platform): Promise<string> {
  const [queues, outbox, usage] = await Promise.all([
    platform.bus.queueLoads().catch(() => undefined),
    new LedgerClient(platform).ask('read_outbox', {}, { patienceMs: 0 }).catch(() => undefined),
    new LedgerClient(platform).ask('read_usage', {}, { patienceMs: 0 }).catch(() => undefined),
  ]);
  return metrics.render({ queues, outbox, usage });
}
