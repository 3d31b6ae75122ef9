// Where the value of an argument must have come from, and where the guard found it.
import { z } from 'zod';

/** Stands in a path for any key. */
export const ANY_KEY = '*';

/** Keys parted by dots. A path goes through a list to each of its items. */
export const valuePath = z
  .string()
  .max(512)
  .regex(/^[^.[\]]+(\.[^.[\]]+)*$/, 'expected keys parted by dots, with no index for a list');

/** The parts of a tool's result that outsiders wrote. */
export const untrusted = z.union([z.literal(true), z.array(valuePath)]);
export type Untrusted = z.infer<typeof untrusted>;

const valueSource = z.object({
  kind: z.enum(['user', 'context', 'tool']),
  /** Of the context source or the tool. */
  name: z.string().optional(),
  path: valuePath.optional(),
});
export type ValueSource = z.infer<typeof valueSource>;

/** Each value at the path `arg` must come from one of `from`. An argument with several of these must meet them all. */
export const grounding = z.object({
  arg: valuePath,
  from: z.array(valueSource),
  otherwise: z.enum(['review', 'forbidden']),
  /** The shared policy that asks for it. */
  policy: z.string().optional(),
});
export type Grounding = z.infer<typeof grounding>;

/** One value of a `grounded` argument, and the event that it came from. */
export const sourcedValue = z.object({
  /** Its place in the arguments, such as `flights.0.flight_number`. */
  arg: z.string(),
  value: z.union([z.string(), z.number(), z.boolean()]),
  /** Null if it has none. `from` is as `grounded` names it, such as `user` or `get_customer.orders`. */
  source: z.object({ from: z.string(), runId: z.string(), seq: z.int().nonnegative() }).nullable(),
});
export type SourcedValue = z.infer<typeof sourcedValue>;

/** Absent where the call has no `grounded` value. */
export const valueSources = z.array(sourcedValue).optional();

/** Set where a model had read what outsiders wrote. */
export const tainted = z.literal(true).optional();

/** For people. */
export function describeSource({ arg, value, source }: SourcedValue): string {
  const subject = `${arg} ${JSON.stringify(value)}`;
  if (source === null) return `${subject} has no source`;
  return `${subject} is from ${source.from === 'user' ? 'the user' : source.from}, event ${source.seq} of run ${source.runId}`;
}

/** As a definition writes it. */
export function sourceName({ kind, name, path }: ValueSource): string {
  return [kind === 'tool' ? undefined : kind, name, path].filter(Boolean).join('.');
}
