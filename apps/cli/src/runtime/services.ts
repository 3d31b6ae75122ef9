// Each service's code is imported only by a process that runs it.
import { existsSync } from 'node:fs';
import { isGone, messageOf, type Bundle } from '@belay/contracts';
import { join } from 'node:path';
import { hasEnded, RefusedError, type Environment, type UserError } from '@belay/contracts';
import { createModuleLoader } from '@belay/definitions';
import type { Ledger, SendWebhook } from '@belay/ledger';
import type { Models, ModelsOptions } from '@belay/models';
import { LedgerClient, onErased, type Platform } from '@belay/service';
import { IN_MEMORY, openThrowawayStore } from '@belay/store';
import type { Tracing } from '@belay/telemetry';
import { type Standing, type Tools, type ToolsOptions } from '@belay/tools';
import type { DynamicModule, Type } from '@nestjs/common';
import { openPublicSide, openStore, sqliteStoreFile } from './adapters.ts';
import { savedErasuresOf, savedLegalHoldsOf } from './saved-erasures.ts';
import type { ServiceName, Settings } from './settings.ts';
import type { Teardown } from './teardown.ts';
import { namingKeySourceOf } from './naming-key.ts';

/** The ways out of a runtime, for users' tests to replace. */
export interface Outside {
  readonly createModels: (options: ModelsOptions) => Models;
  readonly createTools: (options: ToolsOptions) => Tools;
  readonly sendWebhook: SendWebhook;
  /** For tools that no executor performs, such as waits. */
  readonly rewrite?: (bundle: Bundle) => Bundle;
}

export interface Surroundings {
  readonly outside: Outside | undefined;
  readonly settings: Settings;
  readonly environment: Environment;
  readonly platform: Platform;
  readonly teardown: Teardown;
  readonly tracing: Tracing | undefined;
  /** A server waits for its store. A command, which logs nothing, fails at once. */
  readonly serving: boolean;
  readonly throwaway: boolean;
  /** Ends a wait for NATS or the store. */
  readonly signal: AbortSignal | undefined;
  readonly onDisplaced: (error: UserError) => void;
}

export type NestModule = DynamicModule | Type;

export async function openLedger({
  settings,
  environment,
  platform,
  teardown,
  serving,
  throwaway,
  signal,
  onDisplaced,
  outside,
}: Surroundings): Promise<{ ledger: Ledger; module: NestModule }> {
  const { Ledger, webhookSender } = await import('@belay/ledger');
  const store = throwaway
    ? openThrowawayStore(sqliteStoreFile(settings))
    : await openStore(settings, serving ? { logger: platform.logger, signal } : undefined);
  teardown.add(() => store.close());
  const publicSide = await openPublicSide(settings, { logger: platform.logger, signal, onDisplaced });
  teardown.add(() => publicSide?.bus.close());
  const { signingFor, savedSealFileOf } = await import('./signing.ts');
  const roles = settings.ledgerRoles;
  const ledger = await Ledger.open(platform, {
    roles,
    store,
    namingKey: namingKeySourceOf(settings),
    projectionsFile: throwaway ? IN_MEMORY : join(settings.dataDir, 'projections.db'),
    wakeupsFile: throwaway ? IN_MEMORY : join(settings.dataDir, 'wakeups.db'),
    mostActiveRuns: settings.mostActiveRuns,
    mostQueuedRuns: settings.mostQueuedRuns,
    publicUrl: settings.publicUrl,
    sendWebhook: outside?.sendWebhook ?? webhookSender(environment),
    ...(roles.includes('relay')
      ? { signing: signingFor(settings) }
      : { savedSealFile: savedSealFileOf(settings) }),
    savedErasures: savedErasuresOf(settings),
    savedLegalHolds: savedLegalHoldsOf(settings),
    publicSide,
  });
  teardown.add(() => ledger.close());
  return { ledger, module: ledger.module };
}

export async function workerModules(
  services: readonly ServiceName[],
  surroundings: Surroundings,
): Promise<NestModule[]> {
  const { settings, environment, teardown, outside, tracing } = surroundings;
  const userCode = { environment, importModule: createModuleLoader(settings.definitionsDir) };
  const modules: NestModule[] = [];
  removeErasedWorkspaces(surroundings);
  if (services.includes('planner')) {
    const [{ PlannerModule }, { createModels }] = await Promise.all([
      import('@belay/planner'),
      outside ?? import('@belay/models'),
    ]);
    const models = createModels(userCode);
    teardown.add(() => models.close());
    modules.push(PlannerModule.register(tracing?.models(models) ?? models));
  }
  if (services.includes('guard')) modules.push((await import('@belay/guard')).GuardModule);
  if (services.includes('tool-executor')) {
    const [{ ToolExecutorModule }, { createTools }] = await Promise.all([
      import('@belay/tool-executor'),
      outside ?? import('@belay/tools'),
    ]);
    const { dataDir, definitionsDir, unsandboxed, workspaceRetentionMs: retentionMs } = settings;
    const standingOf = (runId: string): Promise<Standing> => standingOfRun(surroundings.platform, runId);
    const commands = { dataDir, definitionsDir, unsandboxed, retentionMs, standingOf };
    const tools = createTools({ ...userCode, commands, definitionsDir });
    teardown.add(() => tools.close());
    modules.push(ToolExecutorModule.register(tracing?.tools(tools) ?? tools));
  }
  return modules;
}

/** Whatever its services, since a command that erases with no server up has no executor. */
function removeErasedWorkspaces({ settings: { dataDir }, platform, teardown }: Surroundings): void {
  let removing = Promise.resolve();
  teardown.add(() => removing);
  onErased(platform, ({ runIds }) => {
    if (!existsSync(join(dataDir, 'workspaces'))) return;
    removing = removing
      .then(async () => (await import('@belay/tools')).removeWorkspaces(dataDir, runIds))
      .catch((error: unknown) =>
        platform.logger.warn({}, `An erased run's workspace stays for now: ${messageOf(error)}`),
      );
  });
}

async function standingOfRun(platform: Platform, runId: string): Promise<Standing> {
  try {
    const { status, pending } = await new LedgerClient(platform).ask('read_summary', { runId });
    return !hasEnded(status) || pending !== undefined ? 'open' : 'over';
  } catch (error) {
    if (isGone(error)) return 'erased';
    if (error instanceof RefusedError && error.refusal.code === 'not_found') return 'over';
    throw error;
  }
}
