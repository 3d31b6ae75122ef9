import { realpathSync } from 'node:fs';
import { type JsonObject, LIMITS, messageOf, nestsDeeperThan, wellFormed } from '@belay/contracts';
import { z } from 'zod';
import { pathInside } from '../files/layout.ts';
import { readText } from '../files/read-text.ts';
import { TOO_DEEP } from '../files/yaml-value.ts';
import type { BrokenFile, WrittenTool } from '../folder.ts';
import { type Path, type Position, type Report, type Site, START } from '../report.ts';
import { commonToolSchema } from '../schemas/tool.ts';
import { validate } from '../schemas/validate.ts';
import { SourceError } from './module-graph.ts';
import { createModuleLoader, type ModuleLoader } from './module-loader.ts';

type ToolObject = Readonly<Record<string, unknown>>;

interface Source {
  readonly file: string;
  readonly text: string;
}

/** Finds the tools that a folder's code files export. */
export class CodeTools {
  readonly #found = new Map<ToolObject, Source>();
  readonly #dir: string;
  readonly #report: Report;
  readonly #broken: BrokenFile[];
  readonly #load: ModuleLoader;

  constructor(dir: string, report: Report, broken: BrokenFile[]) {
    this.#dir = dir;
    this.#report = report;
    this.#broken = broken;
    this.#load = createModuleLoader(dir);
  }

  async read(file: string): Promise<void> {
    const text = await readText(this.#dir, file, this.#report);
    if (text === undefined) {
      this.#broken.push({ text: '', opaque: true });
      return;
    }
    try {
      for (const tool of toolsIn(await this.#load(file))) {
        // A tool that an index file exports again is still one tool, and belongs where its name is written.
        const earlier = this.#found.get(tool);
        if (!earlier || (nameOffset(earlier.text, tool) < 0 && nameOffset(text, tool) >= 0)) {
          this.#found.set(tool, { file, text });
        }
      }
    } catch (error) {
      this.#broken.push({ text, opaque: true });
      this.#reportImport(file, error);
    }
  }

  tools(): WrittenTool[] {
    return [...this.#found].map(([tool, { file, text }]): WrittenTool => {
      const site = this.#report.file(file, (path) => locate(text, tool, path));
      const written = validate(commonToolSchema, 'tool', settingsOf(tool, site), site);
      if (written.draft.name === undefined) this.#broken.push({ text, opaque: false });
      return { ...written, form: 'code' };
    });
  }

  #reportImport(file: string, error: unknown): void {
    const root = realpathSync.native(this.#dir);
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

function isTool(value: unknown): value is ToolObject {
  return typeof value === 'object' && value !== null && Reflect.get(value, Symbol.for('belay.tool')) === true;
}

/** The tools that a module exports: as its default, by name, or in an array. */
function toolsIn(exports: unknown): ToolObject[] {
  // CommonJS can make a tool the whole of its exports.
  if (isTool(exports)) return [exports];
  return [...new Set(Object.values(exports ?? {}).flat())].filter(isTool);
}

/** A tool's settings as they would be written in YAML. */
function settingsOf(tool: ToolObject, site: Site): JsonObject {
  const { execute, input, ...settings } = tool;
  if (typeof execute !== 'function') {
    site.at('execute').error('The tool has no function to call.', 'Add execute(args, context).');
  }
  const written: JsonObject = {};
  for (const [key, value] of Object.entries({ ...settings, input })) {
    // A misspelt `execute` was reported just now.
    if (typeof value === 'function' && typeof execute !== 'function') continue;
    try {
      const plain = key === 'input' ? inputSchemaOf(value) : value;
      if (plain !== undefined) written[key] = wellFormed(JSON.parse(JSON.stringify(plain) ?? 'null'));
      if (nestsDeeperThan(written[key] ?? null, LIMITS.nesting)) site.at(key).error(TOO_DEEP);
    } catch (error) {
      const fix =
        key === 'input' ? 'Use z.object({ ... }) from "belay-harness", with types that JSON has.' : undefined;
      site.at(key).error(messageOf(error), fix);
    }
  }
  return written;
}

function inputSchemaOf(input: unknown): object {
  // zod's `instanceof` goes by traits, so it holds for any copy of version 4.
  if (!(input instanceof z.core.$ZodType)) throw new Error('This is not a zod 4 schema.');
  const { $schema: _dialect, ...schema } = z.toJSONSchema(input, { io: 'input' });
  return schema;
}

function nameOffset(text: string, tool: ToolObject): number {
  const matches = [...text.matchAll(/\bname\s*:\s*(['"`])([^'"`\n]*)\1/g)];
  return matches.find(([, , name]) => name === tool.name)?.index ?? -1;
}

/** A search of the text, from the call that holds the tool's name: the object itself knows no lines. */
function locate(text: string, tool: ToolObject, path: Path): Position {
  const named = Math.max(0, nameOffset(text, tool));
  const call = text.lastIndexOf('defineTool(', named);
  const next = text.indexOf('defineTool(', named + 1);
  let offset = call < 0 ? named : call;
  for (const step of path) {
    if (!/^\w+$/.test(String(step))) break;
    const found = text.slice(offset, next < 0 ? undefined : next).search(new RegExp(`\\b${step}\\s*[:(]`));
    offset += Math.max(0, found);
  }
  const lines = text.slice(0, offset).split('\n');
  return { line: lines.length, column: (lines.at(-1) ?? '').length + 1 };
}
