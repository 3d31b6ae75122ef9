import { join } from 'node:path';
import type { CommandConnection, Environment, JsonObject, ToolOutcome, Workspace } from '@belay/contracts';
import { failed, type Attempt } from '../attempt.ts';
import { runChild, type Ending } from './child.ts';
import { launchOf, type Launch } from './launch.ts';
import { Limiter } from './limiter.ts';
import { Sandbox, type Confinement } from './sandbox.ts';
import { processesInSession } from './usage.ts';
import { Workspaces, type StandingOf } from './workspaces.ts';

export interface CommandOptions {
  readonly dataDir: string;
  readonly definitionsDir: string;
  /** The tools that may run with no sandbox where there is none. */
  readonly unsandboxed: readonly string[];
  /** How long an ended run's workspace is kept after the start of its last command. */
  readonly retentionMs: number;
  readonly standingOf: StandingOf;
}

const SWEEP_MS = 3_600_000;
const NO_WORKSPACE: Workspace = { writable: [], network: false };

export class Commands {
  readonly #environment: Environment;
  readonly #unsandboxed: readonly string[];
  readonly #sandbox: Sandbox;
  readonly #workspaces: Workspaces;
  readonly #timer: NodeJS.Timeout;
  #sweeping = Promise.resolve();

  constructor(
    { dataDir, definitionsDir, unsandboxed, retentionMs, standingOf }: CommandOptions,
    environment: Environment,
  ) {
    this.#environment = environment;
    this.#unsandboxed = unsandboxed;
    // The working folder holds .env.
    const hidden = [dataDir, definitionsDir, process.cwd(), environment.HOME ?? '/'];
    this.#sandbox = new Sandbox(environment.PATH, hidden);
    this.#workspaces = new Workspaces(join(dataDir, 'workspaces'), definitionsDir);

    const sweep = (): void => {
      this.#sweeping = this.#sweeping.then(() =>
        this.#workspaces.sweep(Date.now() - retentionMs, standingOf),
      );
    };
    sweep();
    this.#timer = setInterval(sweep, SWEEP_MS).unref();
  }

  async perform(connection: CommandConnection, input: JsonObject, attempt: Attempt): Promise<ToolOutcome> {
    const { toolName, signal, workspace = NO_WORKSPACE } = attempt;
    const launch = launchOf(connection, attempt, this.#environment, input);
    const obstacle = await this.#sandbox.obstacle(signal);
    if (obstacle !== undefined && !this.#unsandboxed.includes(toolName)) {
      return failed(
        `${toolName} was not run, because this executor has no sandbox (${obstacle}): it needs bubblewrap 0.8 ` +
          `or later and user namespaces, or BELAY_UNSANDBOXED=${toolName} to run with no protection.`,
      );
    }
    const opened = await this.#workspaces.open(workspace, attempt);
    if (opened === undefined) {
      const why = "it was removed, is on another executor's disk, or belongs to the run that this one forked";
      // Another attempt may reach the executor that has it.
      return failed(
        `${toolName} was not run, because the workspace that this run has used is not here: ${why}.`,
        true,
      );
    }

    const { folder } = opened;
    const sandboxed = obstacle === undefined;
    const writable = connection.readOnly || attempt.readOnly ? [] : opened.writable;
    const limiter = new Limiter(
      workspace,
      writable.map((path) => join(folder, path)),
    );
    const full = await limiter.obstacle();
    if (full !== undefined) return failed(`${toolName} was not run, because ${full}.`);

    attempt.begin();
    const confinement = { folder, writable, network: workspace.network, limiter };
    const stop = AbortSignal.any([signal, limiter.signal]);
    const ending = await (sandboxed
      ? this.#sandbox.run(launch, confinement, stop)
      : this.#runUnsandboxed(launch, confinement, stop));
    const excess = await limiter.finish();
    if (excess === undefined) return outcomeOf(toolName, ending);
    const error = `${toolName} was stopped, because ${excess}.`;
    const mayHaveActed = !sandboxed || workspace.network || writable.length > 0;
    return mayHaveActed ? { status: 'unknown', error } : failed(error);
  }

  #runUnsandboxed(launch: Launch, { folder, limiter }: Confinement, signal: AbortSignal): Promise<Ending> {
    const env = { PATH: this.#environment.PATH ?? '', ...launch.env };
    const onStart = (pid: number): void => limiter.watch(pid, () => processesInSession(pid));
    return runChild({ ...launch, env }, { cwd: folder, signal, onStart });
  }

  close(): Promise<void> {
    clearInterval(this.#timer);
    return this.#sweeping;
  }
}

function outcomeOf(toolName: string, ending: Ending): ToolOutcome {
  if (ending.is === 'unstarted') return failed(`${toolName} could not be started: ${ending.reason}.`);
  if (ending.is === 'lost')
    return { status: 'unknown', error: `${toolName} was interrupted: ${ending.reason}` };
  const { exitCode, stdout, stderr } = ending;
  return { status: 'ok', result: { exitCode, stdout, stderr } };
}
