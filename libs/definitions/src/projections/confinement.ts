// What a process that runs projection code is given: a few variables, and leave to read code.
import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { dirname, join, resolve, sep } from 'node:path';

/** These change how dates and numbers are written, and so what a fold gives. */
const PASSED_VARIABLES = ['TZ', 'LANG', 'LC_ALL'];

export function confinedEnvironment(): Record<string, string | undefined> {
  return Object.fromEntries(PASSED_VARIABLES.map((name) => [name, process.env[name]]));
}

/** Node's flags for a `program` that may read itself, the folder `dir` and their packages, except for `secrets`. */
export function permissionFlags(program: string, dir: string, secrets: readonly string[]): string[] {
  const hidden = secrets.map(realPathOf);
  const wanted = [dirname(program), dir].flatMap((folder) => [folder, ...packagesAbove(folder)]);
  const paths = [...new Set([...wanted, join(dir, 'projections')].filter(existsSync).map(realPathOf))];
  // Node 20 denies a folder itself if something in it is allowed too.
  const outermost = paths.filter((path) => !paths.some((other) => isInside(path, other)));
  const readable = outermost.flatMap((path) => without(hidden, path));
  // It lost its prefix in Node 22.13.
  const flag = process.allowedNodeEnvironmentFlags.has('--permission')
    ? '--permission'
    : '--experimental-permission';
  return [
    flag,
    '--disable-warning=ExperimentalWarning',
    ...readable.map((path) => `--allow-fs-read=${path}`),
  ];
}

/** Wherever an import from `folder` looks for a package, and the packages that are only linked there. */
function packagesAbove(folder: string): string[] {
  const modules = join(folder, 'node_modules');
  const above = dirname(folder) === folder ? [] : packagesAbove(dirname(folder));
  return [join(folder, 'package.json'), modules, ...linkedPackages(modules), ...above];
}

function linkedPackages(modules: string): string[] {
  if (!existsSync(modules)) return [];
  return readdirSync(modules, { withFileTypes: true }).flatMap((entry) => {
    const path = join(modules, entry.name);
    if (entry.isSymbolicLink()) return [path];
    return entry.isDirectory() && entry.name.startsWith('@') ? linkedPackages(path) : [];
  });
}

/** Node can only allow, so a folder that holds a secret is allowed entry by entry. */
function without(secrets: readonly string[], path: string): string[] {
  if (secrets.includes(realPathOf(path))) return [];
  if (!secrets.some((secret) => isInside(secret, path))) return [path];
  return existsSync(path) ? readdirSync(path).flatMap((name) => without(secrets, join(path, name))) : [];
}

function isInside(path: string, folder: string): boolean {
  return path.startsWith(folder + sep);
}

/** Also for a file that is yet to be made. */
export function realPathOf(given: string): string {
  const path = resolve(given);
  return existsSync(path)
    ? realpathSync.native(path)
    : join(realPathOf(dirname(path)), path.slice(dirname(path).length));
}
