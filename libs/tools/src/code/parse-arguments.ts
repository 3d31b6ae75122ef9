import { describeIssues, isLongInteger, type JsonObject } from '@belay/contracts';
import type { z } from 'zod';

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

/** A code tool's arguments. JSON has no bigint, so an integer becomes one where `input` asks for that. */
export async function parseArguments(
  input: z.ZodType,
  args: JsonObject,
): Promise<{ data: unknown } | { problem: string }> {
  let parsed = await input.safeParseAsync(copyWithBigints(args, []));
  const bigints = placesWanting('bigint', parsed.error?.issues ?? []);
  if (bigints.length > 0) parsed = await input.safeParseAsync(copyWithBigints(args, bigints));
  if (parsed.success) return { data: parsed.data };
  const tooLong = placesWanting('number', parsed.error.issues).find((path) =>
    isLongInteger(valueAt(args, path)),
  );
  return {
    problem: tooLong
      ? `${tooLong.join('.')} has more digits than z.number() holds; the tool needs z.bigint() to take it`
      : describeIssues(parsed.error),
  };
}
