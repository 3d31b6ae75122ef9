// A lookup reads somebody's data, so it is made only once an expression cannot do without it.
import { isJsonObject, named, type ToolGrant, type Verdict } from '@belay/contracts';
import type { Call, RunState } from '@belay/core';
import { compile } from './expression/compile.ts';
import { evaluate } from './expression/evaluate.ts';
import { Unreadable } from './expression/values.ts';
import type { Scope } from './expression/variables.ts';
import { templatesIn } from './prose.ts';

/** The first of the `unmade` lookups that `source` reads, unless it has a value whatever they hold. Never throws. */
export function neededBy(source: string, scope: Scope, unmade: readonly string[]): string | undefined {
  const fields = unmade.length === 0 ? [] : lookupsNamedBy(source);
  if (fields.length === 0) return undefined;
  // Reading the map whole would pass over what it lacks, as would any read of a map with the key `constructor`.
  const made = isJsonObject(scope.lookup) ? scope.lookup : {};
  if (fields.includes(undefined)) return unmade[0];
  if ([...unmade, ...Object.keys(made)].includes('constructor'))
    return unmade.find((name) => fields.includes(name));

  const read: string[] = [];
  const missing = unmade.map((name) => [name, new Unreadable('not made', () => void read.push(name))]);
  try {
    // In CEL a false side decides `&&`, and a true side `||`, though the other side fails.
    evaluate(source, { ...scope, lookup: { ...made, ...Object.fromEntries(missing) } });
    return undefined;
  } catch {
    return read[0];
  }
}

export function firstNeeded(
  sources: readonly string[],
  scope: Scope,
  unmade: readonly string[],
): string | undefined {
  return sources.map((source) => neededBy(source, scope, unmade)).find((name) => name !== undefined);
}

/** The lookups of the call's own version that have not been made in this round. */
export function unmadeFor({ pinned }: RunState, { tool, lookups }: Call): string[] {
  const names = (named(pinned.definition.grants, tool)?.lookup ?? []).map(({ name }) => name);
  return names.filter((name) => !Object.hasOwn(lookups, name));
}

/** The first of the `unmade` lookups that nothing reads. It can only be there to deny the call by failing. */
export function firstUnread({ rules, spend }: ToolGrant, unmade: readonly string[]): string | undefined {
  if (unmade.length === 0) return undefined;
  const read = [
    ...rules.flatMap(({ when, reason }) => [when, ...templatesIn(reason)]),
    ...spend.flatMap(({ amount, key }) => [amount, key ?? []].flat()),
  ].flatMap(lookupsNamedBy);
  return read.includes(undefined) ? undefined : unmade.find((name) => !read.includes(name));
}

/** The key of each use of `lookup`, or undefined for one that has no fixed key. */
export function lookupsNamedBy(source: string): (string | number | undefined)[] {
  try {
    return compile(source).references.flatMap(({ name, keys }) => (name === 'lookup' ? [keys[0]] : []));
  } catch {
    // Evaluating the same expression reports the cause.
    return [];
  }
}

/** While one call needs a lookup, the others wait too. So they are paid for in order, and no write overtakes the read. */
export function toRecord(verdicts: Verdict[]): Verdict[] {
  const open = verdicts.filter(({ needs }) => needs !== undefined);
  return open.length > 0 ? open : verdicts;
}
