import { realpathSync } from 'node:fs';
import { markedExports, messageOf } from '@belay/contracts';
import { pathInside } from '../files/layout.ts';
import { readText } from '../files/read-text.ts';
import type { BrokenFile } from '../folder.ts';
import { type Path, type Position, type Report, type Site, START } from '../report.ts';
import { SourceError } from './module-graph.ts';
import { createModuleLoader, type ModuleLoader } from './module-loader.ts';

export type Exported = Readonly<Record<string, unknown>>;

/** One of the SDK's `define` functions: how a call of it begins, and the mark that it leaves on what it makes. */
export interface Maker {
  readonly call: string;
  readonly mark: symbol;
}

interface Source {
  readonly file: string;
  readonly text: string;
}

/** Finds what a folder's code files export of one maker's making. */
export class CodeExports {
  readonly #found = new Map<Exported, Source>();
  readonly #dir: string;
  readonly #root: string;
  readonly #report: Report;
  readonly #maker: Maker;
  readonly #load: ModuleLoader;

  /** `root` is the real path of `dir`, for a process that may not look it up. */
  constructor(dir: string, report: Report, maker: Maker, root = realpathSync.native(dir)) {
    this.#root = root;
    this.#dir = dir;
    this.#report = report;
    this.#maker = maker;
    this.#load = createModuleLoader(dir);
  }

  /** Gives what remains of the file if it cannot be imported. */
  async read(file: string): Promise<BrokenFile | undefined> {
    const text = await readText(this.#dir, file, this.#report);
    if (text === undefined) return { text: '', opaque: true };
    try {
      for (const exported of markedExports(await this.#load(file), this.#maker.mark)) {
        // What an index file exports again is still one thing, and belongs where its name is written.
        const earlier = this.#found.get(exported);
        if (!earlier || (nameOffset(earlier.text, exported) < 0 && nameOffset(text, exported) >= 0)) {
          this.#found.set(exported, { file, text });
        }
      }
      return undefined;
    } catch (error) {
      this.#reportImport(file, error);
      return { text, opaque: true };
    }
  }

  found(): { exported: Exported; text: string; site: Site }[] {
    return [...this.#found].map(([exported, { file, text }]) => ({
      exported,
      text,
      site: this.#report.file(file, (path) => locate(text, exported, this.#maker.call, path)),
    }));
  }

  #reportImport(file: string, error: unknown): void {
    const root = this.#root;
    const { path = file, position = START } = error instanceof SourceError ? error : frameIn(root, error);
    const inside = pathInside(root, path);
    const reason = messageOf(error).replaceAll(`${root}/`, '');
    const isMissing = error instanceof SourceError && 'code' in error;
    this.#report
      .file(inside ?? file)
      .error(
        `The file cannot be imported: ${reason}${inside === undefined ? `, at ${path}:${position.line}` : ''}`,
        isMissing ? 'Check the path, or install the package in this folder or one above it.' : undefined,
        inside === undefined ? START : position,
      );
  }
}

/** The innermost line of the user's own code in a stack trace. */
function frameIn(root: string, error: unknown): { path?: string; position?: Position } {
  const frames = error instanceof Error ? (error.stack ?? '').split('\n') : [];
  for (const frame of frames.filter((text) => /^\s+at /.test(text) && text.includes(root))) {
    const [, path, line] = /^(.*):(\d+):\d+\)?$/.exec(frame.slice(frame.indexOf(root))) ?? [];
    // Compiling keeps lines, but not columns.
    if (path && !path.includes('node_modules', root.length))
      return { path, position: { line: Number(line), column: 1 } };
  }
  return {};
}

function nameOffset(text: string, exported: Exported): number {
  const matches = [...text.matchAll(/\bname\s*:\s*(['"`])([^'"`\n]*)\1/g)];
  return matches.find(([, , name]) => name === exported.name)?.index ?? -1;
}

/** A search of the text, from the call that holds the name: the object itself knows no lines. */
function locate(text: string, exported: Exported, call: string, path: Path): Position {
  const named = Math.max(0, nameOffset(text, exported));
  const start = text.lastIndexOf(call, named);
  const next = text.indexOf(call, named + 1);
  let offset = start < 0 ? named : start;
  for (const step of path) {
    if (!/^\w+$/.test(String(step))) break;
    const found = text.slice(offset, next < 0 ? undefined : next).search(new RegExp(`\\b${step}\\s*[:(]`));
    offset += Math.max(0, found);
  }
  const lines = text.slice(0, offset).split('\n');
  return { line: lines.length, column: (lines.at(-1) ?? '').length + 1 };
}
