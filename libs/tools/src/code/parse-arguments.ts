import { describeIssues, isLongInteger, type Json, type JsonObject } from '@belay/contracts';
import type { z } from 'zod';
import { toResult } from './result.ts';

type Path = readonly PropertyKey[];

function valueAt(root: unknown, path: Path): unknown {
  return path.reduce((value, key) => Object.getOwnPropertyDescriptor(value ?? {}, key)?.value, root);
}

/** Where `issues` ask for a value of the type `expected`, in any option of a union too. */
function placesWanting(expected: string, issues: readonly z.core.$ZodIssue[]): Path[] {
  return issues.flatMap((issue) => {
    if (issue.code === 'invalid_union')
      return placesWanting(expected, issue.errors.flat()).map((path) => [...issue.path, ...path]);
    return issue.code === 'invalid_type' && issue.expected === expected ? [issue.path] : [];
  });
}

/** Zod passes some values through uncopied, and the caller's arguments are the ones in the log. */
function copyWithBigints(args: JsonObject, places: readonly Path[]): unknown {
  const copy = structuredClone(args);
  for (const path of places) {
    const value = valueAt(args, path);
    if (!isLongInteger(value) && !Number.isSafeInteger(value)) continue;
    Reflect.set(Object(valueAt(copy, path.slice(0, -1))), path.at(-1) ?? '', BigInt(String(value)));
  }
  return copy;
}

function leavesOf(value: Json, path: Path = []): { value: Json; path: Path }[] {
  if (typeof value !== 'object' || value === null) return [{ value, path }];
  return Object.entries(value).flatMap(([key, item]) => leavesOf(item, [...path, key]));
}

/** Where `args` hold a long integer that a coercion or a transform has made a double of, in any place of `data`. */
function placeRounded(args: JsonObject, data: unknown): Path | undefined {
  const long = leavesOf(args).filter(({ value }) => isLongInteger(value));
  if (long.length === 0) return undefined;
  const made = new Set(leavesOf(toResult(data)).map(({ value }) => value));
  return long.find(({ value }) => made.has(Number(value)))?.path;
}

function tooLong(path: Path): string {
  return `${path.join('.')} has more digits than z.number() holds; the tool needs z.bigint() to take it`;
}

/** A code tool's arguments. JSON has no bigint, so an integer becomes one where `input` asks for that. */
export async function parseArguments(
  input: z.ZodType,
  args: JsonObject,
): Promise<{ data: unknown } | { problem: string }> {
  let parsed = await input.safeParseAsync(copyWithBigints(args, []));
  const bigints = placesWanting('bigint', parsed.error?.issues ?? []);
  if (bigints.length > 0) parsed = await input.safeParseAsync(copyWithBigints(args, bigints));
  const rounded = parsed.success
    ? placeRounded(args, parsed.data)
    : placesWanting('number', parsed.error.issues).find((path) => isLongInteger(valueAt(args, path)));
  if (rounded) return { problem: tooLong(rounded) };
  return parsed.success ? { data: parsed.data } : { problem: describeIssues(parsed.error) };
}
