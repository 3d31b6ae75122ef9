// Evaluates users' modules. jiti compiles and resolves them, but its own loader hands `.mjs` and most `.js` files
// to Node, which can neither reload them nor supply `belay-harness`, and it keeps no record of who imports whom.
import { readFileSync, statSync } from 'node:fs';
import { dirname, isAbsolute } from 'node:path';
import { fileURLToPath } from 'node:url';
import { runInThisContext } from 'node:vm';
import { isJsonObject } from '@belay/contracts';
import * as sdk from '@belay/sdk';
import type { createJiti, Jiti } from 'jiti';
import { LRUCache } from 'lru-cache';
import * as zod from 'zod';
import { decodeText } from '../files/decode-text.ts';
import { CODE_FILE } from '../files/layout.ts';
import type { Position } from '../report.ts';

export type Exports = Record<string, unknown>;

/** A failure to import whose place is known without a stack trace. */
export class SourceError extends Error {
  override readonly name: string = 'SourceError';
  readonly path: string;
  readonly position: Position;

  constructor(message: string, path: string, position: Position) {
    super(message);
    this.path = path;
    this.position = position;
  }
}

interface Module {
  readonly path: string;
  readonly source: string;
  readonly imports: Set<Module>;
  exports: Exports;
  /** Set until its top level has finished. */
  running?: Promise<unknown>;
  stamp: string | undefined;
}

const PROVIDED = { 'belay-harness': sdk, zod, 'zod/v4': zod };
const MODULES_KEPT = 10_000;
/** The coarsest clock of a common file system. Within it, a second edit could leave the same stamp. */
const CLOCK_GRAIN_MS = 2000;

export class ModuleGraph {
  readonly #modules = new LRUCache<string, Module>({ max: MODULES_KEPT });
  readonly #createJiti: typeof createJiti;

  constructor(create: typeof createJiti) {
    this.#createJiti = create;
  }

  /** The exports of a module that is evaluated and unchanged, at the cost of one `stat` for each file behind it. */
  current(path: string): Exports | undefined {
    const module = this.#unchanged(path);
    return module?.running ? undefined : module?.exports;
  }

  async import(path: string, importer?: Module): Promise<Exports> {
    const module = this.#unchanged(path) ?? this.#start(path, true);
    // In a cycle each would wait for the other, so the later one takes the exports as they stand.
    const isCycle = importer !== undefined && reachableFrom(module).has(importer);
    importer?.imports.add(module);
    if (!isCycle) await module.running;
    return module.exports;
  }

  #require(path: string, importer: Module): Exports {
    const module = this.#unchanged(path) ?? this.#start(path, false);
    importer.imports.add(module);
    return module.exports;
  }

  #unchanged(path: string): Module | undefined {
    const module = this.#modules.get(path);
    if (!module) return undefined;
    for (const each of reachableFrom(module)) {
      if (this.#modules.get(each.path) !== each || wasEdited(each)) return undefined;
    }
    return module;
  }

  #start(path: string, async: boolean): Module {
    const stamp = stampOf(path);
    const module: Module = {
      path,
      stamp,
      source: decodeText(readFileSync(path)),
      imports: new Set(),
      exports: {},
    };
    // A failure is not kept: its cause may be outside the file, such as a package that is not installed yet.
    const forget = (error: unknown): never => {
      if (this.#modules.peek(path) === module) this.#modules.delete(path);
      throw error;
    };
    this.#modules.set(path, module);
    try {
      if (!async) this.#evaluate(module, false);
    } catch (error) {
      forget(error);
    }
    if (async) {
      // Deferred, so that the importer is linked to it before its own imports look for a cycle.
      module.running = Promise.resolve()
        .then(() => this.#evaluate(module, true))
        .then(() => delete module.running, forget);
    }
    return module;
  }

  #evaluate(module: Module, async: boolean): unknown {
    const { path, source } = module;
    const jiti = this.#createJiti(path, { fsCache: false, interopDefault: true, virtualModules: PROVIDED });
    const code = path.endsWith('.json') ? `module.exports = ${source}` : compile(jiti, module, async);
    // The names that jiti's compiled code expects.
    const scope = {
      module,
      exports: module.exports,
      __filename: path,
      __dirname: dirname(path),
      jitiESMResolve: (specifier: string): string => jiti.esmResolve(specifier),
      jitiImport: async (specifier: string): Promise<unknown> => {
        const local = localPath(jiti, specifier, module);
        return local === undefined ? jiti.import(specifier) : this.import(local, module);
      },
      require: Object.assign(
        (specifier: string): unknown => {
          const local = localPath(jiti, specifier, module);
          return local === undefined ? jiti(specifier) : this.#require(local, module);
        },
        { resolve: jiti.resolve },
      ),
    };
    const wrapped = `(${async ? 'async ' : ''}function (${Object.keys(scope).join(', ')}) { ${code}\n})`;
    const run: (...values: unknown[]) => unknown = runInThisContext(wrapped, { filename: path });
    return run(...Object.values(scope));
  }
}

/** Keeps every statement on its line, so that stack traces need no source map. */
function compile(jiti: Jiti, { path, source }: Module, async: boolean): string {
  const code = jiti.transform({ source, filename: path, ts: path.endsWith('ts'), async, retainLines: true });
  const [, failure] = /^exports\.__JITI_ERROR__ = (.*)$/s.exec(code) ?? [];
  const details: unknown = failure === undefined ? undefined : JSON.parse(failure);
  if (!isJsonObject(details)) return code;
  const position = { line: Number(details.line) || 1, column: (Number(details.column) || 0) + 1 };
  throw new SourceError(
    typeof details.message === 'string' ? details.message : 'Syntax error',
    path,
    position,
  );
}

/** The file behind an import of the user's own code or JSON; undefined for a package, which Node keeps. */
function localPath(jiti: Jiti, specifier: string, importer: Module): string | undefined {
  if (specifier.startsWith('node:') || specifier in PROVIDED) return undefined;
  const url = jiti.esmResolve(specifier, { try: true });
  if (url === undefined) {
    const line =
      importer.source.split('\n').findIndex((text) => text.replace(/"/g, "'").includes(`'${specifier}'`)) + 1;
    const error = new SourceError(`Cannot find module "${specifier}"`, importer.path, {
      line: line || 1,
      column: 1,
    });
    throw Object.assign(error, { code: 'MODULE_NOT_FOUND' });
  }
  const isOwn = /^(\.|#|file:)/.test(specifier) || isAbsolute(specifier);
  return isOwn && (CODE_FILE.test(url) || url.endsWith('.json')) ? fileURLToPath(url) : undefined;
}

function reachableFrom(start: Module): Set<Module> {
  const seen = new Set([start]);
  for (const module of seen) for (const imported of module.imports) seen.add(imported);
  return seen;
}

/** Undefined while the file is too fresh for its stamp to be trusted. */
function stampOf(path: string): string | undefined {
  const { ino, size, mtimeMs, ctimeMs } = statSync(path);
  return Date.now() - ctimeMs < CLOCK_GRAIN_MS ? undefined : `${ino}:${size}:${mtimeMs}:${ctimeMs}`;
}

/** Saving the same text again is no edit, and keeps the module's state. */
function wasEdited(module: Module): boolean {
  try {
    const stamp = stampOf(module.path);
    if (stamp !== undefined && stamp === module.stamp) return false;
    if (decodeText(readFileSync(module.path)) !== module.source) return true;
    module.stamp = stamp;
    return false;
  } catch {
    return true;
  }
}
