import { realpathSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { formatDuration, UserError } from '@belay/contracts';
import { errorCode, pathInside } from '../files/layout.ts';
import { FOLDER_LIMITS } from '../limits.ts';
import { type Exports, ModuleGraph } from './module-graph.ts';

export type ModuleLoader = (relativePath: string) => Promise<Record<string, unknown>>;

// One for the process, like Node's own module cache: a module that holds a database handle must be evaluated
// once, whether the loader or a worker asks first.
let sharedGraph: Promise<ModuleGraph> | undefined;

/** Imports users' code from a definitions folder. A module is evaluated again only after it, or one it imports, is edited. */
export function createModuleLoader(dir: string): ModuleLoader {
  const root = resolve(dir);
  return async (relativePath) => {
    const path = locate(root, relativePath);
    sharedGraph ??= import('jiti').then(({ createJiti }) => new ModuleGraph(createJiti));
    const graph = await sharedGraph;
    return graph.current(path) ?? withinLimit(graph.import(path), relativePath);
  };
}

function locate(root: string, relativePath: string): string {
  const inside = pathInside(root, relativePath);
  if (inside === undefined) throw new UserError(`${relativePath} is outside the definitions folder.`);
  try {
    return realpathSync.native(join(root, inside));
  } catch (error) {
    throw new UserError(`${relativePath} cannot be found in the definitions folder (${errorCode(error)}).`);
  }
}

function withinLimit(loading: Promise<Exports>, file: string): Promise<Exports> {
  return new Promise((done, fail) => {
    const timer = setTimeout(() => {
      fail(new UserError(`${file} did not finish loading within ${formatDuration(FOLDER_LIMITS.importMs)}.`));
    }, FOLDER_LIMITS.importMs);
    void loading.then(done, fail).finally(() => clearTimeout(timer));
  });
}
