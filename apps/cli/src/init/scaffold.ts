import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { messageOf, UserError } from '@belay/contracts';
import { IGNORED, TEMPLATES } from './templates.ts';

export interface ScaffoldedFile {
  readonly path: string;
  readonly action: 'created' | 'extended' | 'kept';
}

/** Writes the files of a new project that `dir` lacks. */
export function scaffold(dir: string): ScaffoldedFile[] {
  try {
    const files = [...Object.entries(TEMPLATES), ...editorSchemas()];
    return [...files.map(([path, text]) => create(dir, path, text)), ignore(dir)];
  } catch (error) {
    throw new UserError(`The project could not be written in ${dir}: ${messageOf(error)}.`);
  }
}

/** Copies, since the project of a global install has no node_modules to point into. */
function editorSchemas(): [path: string, text: string][] {
  // The build puts this folder beside every file of the bundle.
  const shipped = join(import.meta.dirname, 'schemas');
  return readdirSync(shipped).map((name) => [
    `definitions/.schemas/${name}`,
    readFileSync(join(shipped, name), 'utf8'),
  ]);
}

function create(dir: string, path: string, text: string): ScaffoldedFile {
  // A second spelling of the same file would define everything in it twice.
  const twin = ['.yml', '.json']
    .map((ending) => path.replace(/\.yaml$/, ending))
    .find((other) => existsSync(join(dir, other)));
  if (twin !== undefined) return { path: twin, action: 'kept' };
  if (existsSync(join(dir, path))) return { path, action: 'kept' };
  mkdirSync(dirname(join(dir, path)), { recursive: true });
  writeFileSync(join(dir, path), text, { flag: 'wx' });
  return { path, action: 'created' };
}

function ignore(dir: string): ScaffoldedFile {
  const path = '.gitignore';
  const before = existsSync(join(dir, path)) ? readFileSync(join(dir, path), 'utf8') : undefined;
  const listed = new Set(before?.split('\n').map(bare));
  const missing = IGNORED.filter((entry) => !listed.has(bare(entry)));
  if (missing.length === 0) return { path, action: 'kept' };
  const gap = before && !before.endsWith('\n') ? '\n' : '';
  appendFileSync(join(dir, path), `${gap}${missing.join('\n')}\n`);
  return { path, action: before === undefined ? 'created' : 'extended' };
}

function bare(entry: string): string {
  return entry.trim().replace(/^\/|\/$/g, '');
}
