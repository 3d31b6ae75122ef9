// What a tool's schema means for its arguments, beyond what JSON Schema itself asks.
import { isJsonObject, messageOf, type Json, type JsonObject } from '@belay/contracts';
import { validateAgainst } from '../schema.ts';
import { describeUnlisted } from './describe-errors.ts';
import { wholeOf } from './parts.ts';
import { survey, type Survey } from './survey.ts';

/** A default may be an object with defaults of its own, even without end. */
const MOST_LEVELS_FILLED = 8;

function surveyOf(schema: JsonObject, args: JsonObject): Survey {
  return survey(wholeOf(schema), { value: args, path: [] });
}

/**
 * How `args` fail `schema`, where a list of properties refuses others: no rule would read `Amount`, and many servers
 * take it for `amount`. Names in `bound` come from the definition, and need not be listed. Never throws.
 */
export function checkArguments(
  schema: JsonObject,
  args: JsonObject,
  bound: readonly string[] = [],
): string | undefined {
  const problem = validateAgainst(schema, args);
  if (problem !== undefined) return problem;
  try {
    const unlisted = [...surveyOf(schema, args)].flatMap(([object, { path, listed, ruled, known }]) => {
      const names = new Set(object === args ? [...known, ...bound] : known);
      const others = listed && !ruled ? Object.keys(object).filter((name) => !names.has(name)) : [];
      return others.map((name) => [...path, name]);
    });
    return unlisted.length > 0 ? describeUnlisted(unlisted, args) : undefined;
  } catch (error) {
    return `the value could not be checked: ${messageOf(error)}`;
  }
}

/** `args` with the schema's defaults. They come back as they are if it has none to add, or would then refuse them. */
export function withDefaults(schema: JsonObject, args: JsonObject): JsonObject {
  if (!mayHaveDefaults(schema) || validateAgainst(schema, args) !== undefined) return args;
  let filled = args;
  for (let level = 0; level < MOST_LEVELS_FILLED; level++) {
    const found = surveyOf(schema, filled);
    if (![...found.values()].some(({ defaults }) => defaults.length > 0)) break;
    const next = fillObject(filled, found);
    if (validateAgainst(schema, next) !== undefined) break;
    filled = next;
  }
  return filled;
}

const mentionsDefault = new WeakMap<JsonObject, boolean>();

/** Most schemas have none, and looking for them in the arguments would slow every verdict. */
function mayHaveDefaults(schema: JsonObject): boolean {
  const mentions = mentionsDefault.get(schema) ?? JSON.stringify(schema).includes('"default"');
  mentionsDefault.set(schema, mentions);
  return mentions;
}

function fillObject(object: JsonObject, found: Survey): JsonObject {
  const fill = (value: Json): Json => {
    if (Array.isArray(value)) return value.map(fill);
    return isJsonObject(value) ? fillObject(value, found) : value;
  };
  const entries = new Map(Object.entries(object).map(([name, value]) => [name, fill(value)]));
  for (const [name, value] of found.get(object)?.defaults ?? [])
    if (!entries.has(name)) entries.set(name, structuredClone(value));
  return Object.fromEntries(entries);
}
