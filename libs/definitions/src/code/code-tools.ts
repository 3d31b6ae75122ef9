import {
  bigintAsJson,
  LIMITS,
  messageOf,
  nestsDeeperThan,
  parseJson,
  TOOL_MARK,
  wellFormed,
  type JsonObject,
} from '@belay/contracts';
import { z } from 'zod';
import { TOO_DEEP } from '../files/yaml-value.ts';
import type { BrokenFile, ReadTool } from '../folder.ts';
import type { Report, Site } from '../report.ts';
import { commonToolSchema } from '../schemas/tool.ts';
import { validate } from '../schemas/validate.ts';
import { CodeExports, type Exported } from './code-exports.ts';

/** Finds the tools that a folder's code files export. */
export class CodeTools {
  readonly #exports: CodeExports;
  readonly #broken: BrokenFile[];

  constructor(dir: string, report: Report, broken: BrokenFile[]) {
    this.#exports = new CodeExports(dir, report, { call: 'defineTool(', mark: TOOL_MARK });
    this.#broken = broken;
  }

  async read(file: string): Promise<void> {
    const broken = await this.#exports.read(file);
    if (broken) this.#broken.push({ ...broken, file });
  }

  tools(): ReadTool[] {
    return this.#exports.found().map(({ exported, text, site }): ReadTool => {
      const written = validate(commonToolSchema, settingsOf(exported, site), site);
      if (written.draft.name === undefined) this.#broken.push({ text, opaque: false });
      return { ...written, form: 'code' };
    });
  }
}

/** A tool's settings as they would be written in YAML. */
function settingsOf(tool: Exported, site: Site): JsonObject {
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
      if (plain !== undefined)
        written[key] = wellFormed(parseJson(JSON.stringify(plain, bigintAsJson) ?? 'null'));
      if (nestsDeeperThan(written[key] ?? null, LIMITS.nesting)) site.at(key).error(TOO_DEEP);
    } catch (error) {
      const fix =
        key === 'input' ? 'Use z.object({ ... }) from "belay-harness", with types that JSON has.' : undefined;
      site.at(key).error(messageOf(error), fix);
    }
  }
  return written;
}

/** JSON has no bigint, but its integers may have any number of digits. Zod checks the bounds. */
function describeBigint({
  zodSchema,
}: {
  zodSchema: z.core.$ZodType;
}): z.core.JSONSchema.BaseSchema | 'throw' {
  return zodSchema instanceof z.core.$ZodBigInt ? { type: 'integer' } : 'throw';
}

function inputSchemaOf(input: unknown): object {
  // zod's `instanceof` goes by traits, so it holds for any copy of version 4.
  if (!(input instanceof z.core.$ZodType)) throw new Error('This is not a zod 4 schema.');
  const { $schema: _dialect, ...schema } = z.toJSONSchema(input, {
    io: 'input',
    unrepresentable: describeBigint,
  });
  return schema;
}
