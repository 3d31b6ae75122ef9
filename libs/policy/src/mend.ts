// Mends the slips in arguments that have one reading: a list or an object sent as its JSON text, and `null` for a
// field that should have been left out. The guard judges the mended arguments, and the log keeps both.
import {
  boundedJson,
  isJsonObject,
  jsonIn,
  mapSubschemas,
  named,
  parseJson,
  wellFormed,
  type Json,
  type JsonObject,
  type ModelCall,
} from '@belay/contracts';
import { offersOf, type RunState } from '@belay/core';
import { misfitsIn, validateAgainst } from './schema.ts';
import { checkArguments } from './schema/fit.ts';
import { keysOf, valueAt } from './schema/long-integers.ts';

/** Text may hold further slips. */
const ROUNDS = 4;
/** Each costs a validation. */
const MOST_REPAIRS = 128;

/** Without a `value`, the field is left out. */
interface Repair {
  readonly keys: readonly string[];
  readonly value?: Json;
}

export function mendCall(state: RunState, call: ModelCall): ModelCall {
  const offer = named(offersOf(state), call.tool);
  if (offer === undefined || call.invalid !== undefined) return call;
  const bind = named(state.pinned.definition.grants, call.tool)?.bind ?? {};
  const given = Object.fromEntries(Object.entries(call.args).filter(([name]) => !Object.hasOwn(bind, name)));
  const repairs = repairsOf(offer.input, given);
  if (repairs.length === 0) return call;
  return { ...call, args: repaired(call.args, repairs), originalArgs: call.originalArgs ?? call.args };
}

/** None, unless they make `args` fit and no others would. */
function repairsOf(schema: JsonObject, args: JsonObject): Repair[] {
  const fitsWith = (repairs: readonly Repair[]): boolean =>
    validateAgainst(schema, repaired(args, repairs)) === undefined;
  if (fitsWith([])) return [];
  const fields = fieldsIn(schema);
  const found: Repair[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    const value = repaired(args, found);
    const more = misfitsIn(schema, value).flatMap((pointer) => repairAt(value, pointer, fields) ?? []);
    if (more.length === 0) break;
    if (found.length + more.length > MOST_REPAIRS) return [];
    found.push(...more);
  }
  // A branch that does not apply complains too. Where either of two repairs would do, neither is needed.
  const needed = found.filter((repair) => !fitsWith(found.filter((it) => it !== repair)));
  const result = repaired(args, needed);
  return boundedJson.safeParse(result).success && checkArguments(schema, result) === undefined ? needed : [];
}

/** The names that any part of `schema` lists. Under any other, `null` is an entry that the model chose to add to a map. */
export function fieldsIn(schema: JsonObject, names = new Set<string>()): Set<string> {
  if (isJsonObject(schema.properties)) for (const name of Object.keys(schema.properties)) names.add(name);
  mapSubschemas(schema, (inner) => {
    fieldsIn(inner, names);
    return inner;
  });
  return names;
}

function repairAt(args: JsonObject, pointer: string, fields: ReadonlySet<unknown>): Repair | undefined {
  const [keys, value] = [keysOf(pointer), valueAt(args, pointer)];
  if (value === null && fields.has(keys.at(-1)))
    return isJsonObject(valueAt(args, pointer.replace(/\/[^/]*$/, ''))) ? { keys } : undefined;
  if (typeof value !== 'string') return undefined;
  const { data } = boundedJson.safeParse(jsonIn(value, parseJson));
  return typeof data === 'object' && data !== null ? { keys, value: wellFormed(data) } : undefined;
}

function repaired(args: JsonObject, repairs: readonly Repair[]): JsonObject {
  return repairs.reduce(withRepair, args);
}

function withRepair(object: JsonObject, { keys: [key, ...keys], value }: Repair): JsonObject {
  const entries = Object.entries(object).flatMap(([name, held]): [string, Json][] => {
    if (name !== key) return [[name, held]];
    const mended = keys.length === 0 ? value : inside(held, { keys, value });
    return mended === undefined ? [] : [[name, mended]];
  });
  return Object.fromEntries(entries);
}

function inside(holder: Json, repair: Repair): Json {
  if (Array.isArray(holder)) return Object.values(withRepair(Object.fromEntries(holder.entries()), repair));
  return isJsonObject(holder) ? withRepair(holder, repair) : holder;
}
