import {
  BUILT_IN_PROJECTIONS,
  exactJson,
  messageOf,
  PROJECTION_MARK,
  RUN_EVENT_TYPES,
  type JsonObject,
  type RunEvent,
} from '@belay/contracts';
import { z } from 'zod';
import type { FoundProjection } from '../projections/protocol.ts';
import type { Report, Site } from '../report.ts';
import { plainName } from '../schemas/common.ts';
import { validate } from '../schemas/validate.ts';
import { CodeExports, type Exported } from './code-exports.ts';

const MAKER = { call: 'defineProjection(', mark: PROJECTION_MARK };
const SIGNATURES = { key: 'key(event)', evolve: 'evolve(state, event)' };

const settingsSchema = z.strictObject({
  name: plainName.refine(
    (name) => !BUILT_IN_PROJECTIONS.some((taken) => taken === name),
    'Belay keeps this name for a projection of its own',
  ),
  version: z.int().min(1).describe('Start at 1, and raise it whenever the fold changes.'),
  events: z
    .array(z.enum(RUN_EVENT_TYPES))
    .min(1)
    .default([...RUN_EVENT_TYPES]),
  initial: z.unknown().describe('It is the state of an entry before its first event.'),
  // Code, which is checked apart. Named here so that a misspelling of either is pointed out.
  key: z.unknown().optional(),
  evolve: z.unknown().optional(),
});

/** A projection once it has been checked. Its functions are still the user's, and may give anything. */
export interface CodeProjection extends FoundProjection {
  readonly initial: unknown;
  key(event: RunEvent): unknown;
  evolve(state: unknown, event: RunEvent): unknown;
}

/**
 * Gives the projections that have no mistake. It runs their code in this process, so a ledger never calls it.
 * `dir` is a real path.
 */
export async function readProjections(
  dir: string,
  files: readonly string[],
  report: Report,
  beforeFile?: (index: number) => Promise<void>,
): Promise<CodeProjection[]> {
  const code = new CodeExports(dir, report, MAKER, dir);
  for (const [index, file] of files.entries()) {
    await beforeFile?.(index);
    await code.read(file);
  }
  const named = new Map<string, { projection: CodeProjection; site: Site }>();
  for (const { exported, site } of code.found()) {
    const projection = check(exported, site);
    const earlier = projection && named.get(projection.name);
    if (earlier) site.at('name').error(`A projection at ${earlier.site.address} has this name too.`);
    else if (projection) named.set(projection.name, { projection, site });
  }
  return [...named.values()].map(({ projection }) => projection);
}

function check(exported: Exported, site: Site): CodeProjection | undefined {
  const { parsed } = validate(settingsSchema, writtenForm(exported, site), site);
  for (const [field, signature] of Object.entries(SIGNATURES)) {
    const value = exported[field];
    if (site.at(field).flawed) continue;
    if (typeof value !== 'function') site.at(field).error('This must be a function.', `Write ${signature}.`);
    else if (value.constructor.name === 'AsyncFunction')
      site.at(field).error('A fold cannot wait for anything.', 'Remove async.');
  }
  const { key, evolve } = exported;
  if (!parsed || site.flawed || typeof key !== 'function' || typeof evolve !== 'function') return undefined;
  return { ...parsed, file: site.file, key: key.bind(exported), evolve: evolve.bind(exported) };
}

/** The settings as JSON, with `true` in place of each function. */
function writtenForm(exported: Exported, site: Site): JsonObject {
  const written: JsonObject = {};
  for (const [field, value] of Object.entries(exported)) {
    try {
      if (typeof value === 'function' && field !== 'initial') written[field] = true;
      else if (value !== undefined) written[field] = JSON.parse(exactJson(value));
    } catch (error) {
      site.at(field).error(messageOf(error), 'Use plain objects, lists, text, numbers, booleans and null.');
    }
  }
  return written;
}
