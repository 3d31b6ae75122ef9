// One folder for each run: `files` is what commands see, and `calls` lists the calls that were made in it.
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { constants, existsSync } from 'node:fs';
import * as fs from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { sha256, UserError, type Workspace } from '@belay/contracts';
import { describeError } from '../attempt.ts';
import type { Invocation } from '../tools.ts';
import { outermost } from './view.ts';

export interface OpenWorkspace {
  readonly folder: string;
  /** None is inside another, and none is reached through a link. */
  readonly writable: readonly string[];
}

/** A run that does not exist is `over`. */
export type Standing = 'open' | 'over' | 'erased';
export type StandingOf = (runId: string) => Promise<Standing>;

type Use = Pick<Invocation, 'runId' | 'callId' | 'earlierCommands'>;

export class Workspaces {
  readonly #root: string;
  readonly #definitionsDir: string;

  constructor(root: string, definitionsDir: string) {
    this.#root = root;
    this.#definitionsDir = definitionsDir;
  }

  /** Undefined if the run's earlier commands ran in a workspace that is not on this disk. */
  async open(workspace: Workspace, use: Use): Promise<OpenWorkspace | undefined> {
    const { runId, callId, earlierCommands = [] } = use;
    const home = homeOf(this.#root, runId);
    const [folder, calls] = [join(home, 'files'), join(home, 'calls')];
    const writable = outermost(workspace.writable);
    if (!existsSync(home) && earlierCommands.length === 0) await this.#create(home, workspace.from, writable);
    if (!existsSync(folder)) return undefined;

    // That the folder is here is not enough: it may be a copy from before another executor took the run on.
    const madeHere = new Set((await fs.readFile(calls, 'utf8')).split('\n'));
    if (!earlierCommands.every((earlier) => madeHere.has(earlier.callId))) return undefined;
    for (const path of writable) await ensureUnlinked(folder, path);
    await fs.appendFile(calls, `${callId}\n`);
    return { folder, writable };
  }

  /** Removes the workspaces of erased runs, of ended ones that started no command since `time`, and what a crash left. Never throws. */
  async sweep(time: number, standingOf: StandingOf): Promise<void> {
    for (const name of await fs.readdir(this.#root).catch(() => [])) {
      const home = join(this.#root, name);
      try {
        const { mtimeMs } = await fs.stat(join(home, 'calls')).catch(() => fs.stat(home));
        const standing = await standingOf(name).catch(() => undefined);
        // Asking about each of the others would only wait for the same missing ledger.
        if (standing === undefined) return;
        if (standing === 'open' || (standing === 'over' && mtimeMs >= time)) continue;
        // Under another name first, so that no run finds half a workspace.
        const doomed = join(this.#root, `.old-${randomUUID()}`);
        await fs.rename(home, doomed);
        await remove(doomed);
      } catch {
        // Another executor was quicker, or the next sweep will try again.
      }
    }
  }

  async #create(home: string, from: string | undefined, writable: readonly string[]): Promise<void> {
    await fs.mkdir(this.#root, { recursive: true, mode: 0o700 });
    const draft = await fs.mkdtemp(join(this.#root, '.new-'));
    try {
      const folder = join(draft, 'files');
      await (from === undefined ? fs.mkdir(folder) : this.#copy(from, folder));
      for (const path of writable) await ensureUnlinked(folder, path);
      await fs.writeFile(join(draft, 'calls'), '');
      await fs.rename(draft, home);
    } catch (error) {
      await remove(draft);
      // Of two first uses at once, one makes the workspace and both use it.
      if (!existsSync(home)) throw error;
    }
  }

  async #copy(from: string, folder: string): Promise<void> {
    try {
      // Links are copied as they are written, so they can lead only to what the sandbox shows anyway.
      const options = { recursive: true, verbatimSymlinks: true, mode: constants.COPYFILE_FICLONE };
      await fs.cp(await fs.realpath(resolve(this.#definitionsDir, from)), folder, options);
    } catch (error) {
      throw new UserError(`this executor cannot copy the workspace from ${from}: ${describeError(error)}`);
    }
  }
}

export async function removeWorkspaces(dataDir: string, runIds: readonly string[]): Promise<void> {
  for (const runId of runIds) await remove(homeOf(join(dataDir, 'workspaces'), runId));
}

function homeOf(root: string, runId: string): string {
  return join(root, /^[\w-]{1,128}$/.test(runId) ? runId : sha256(runId));
}

/** Makes `path` as a folder if it is missing. Mounting it through a link would open up whatever that leads to. */
async function ensureUnlinked(folder: string, path: string): Promise<void> {
  let reached = folder;
  for (const name of path.split('/')) {
    if (name === '..') throw new UserError(`the writable path ${path} leads out of the workspace.`);
    reached = join(reached, name);
    const found = await fs.lstat(reached).catch(() => undefined);
    if (found === undefined) await fs.mkdir(reached, { recursive: true });
    else if (found.isSymbolicLink())
      throw new UserError(`the writable path ${path} is, or leads through, a symbolic link.`);
  }
}

async function remove(folder: string): Promise<void> {
  try {
    await fs.rm(folder, { recursive: true, force: true });
  } catch {
    // A command may have left folders that their owner cannot change. chmod follows no link inside them.
    await promisify(execFile)('chmod', ['-R', 'u+rwX', folder]);
    await fs.rm(folder, { recursive: true, force: true });
  }
}
