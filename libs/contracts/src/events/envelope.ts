import { z } from 'zod';
import { compiled } from '../compiled.ts';
import { describeIssues } from '../errors.ts';

/** The version of the event format that this release writes. */
export const FORMAT_VERSION = 1;

export const sha256Hex = z.string().regex(/^[0-9a-f]{64}$/);
export const timestamp = z.string().meta({ format: 'date-time' });

/** A value too large for an event. `hash` is the SHA-256 of its JSON text. */
const contentRef = z.object({ hash: sha256Hex, bytes: z.int().nonnegative() });
export type ContentRef = z.infer<typeof contentRef>;

export const envelope = z.object({
  v: z.literal(FORMAT_VERSION, `this Belay reads only events in format ${FORMAT_VERSION}`),
  seq: z.int().nonnegative(),
  at: timestamp,
  /** The hash of the event before, or null at `seq` 0. */
  prev: z.string().nullable(),
  /** The SHA-256 of the RFC 8785 form of every other field. */
  hash: z.string(),
  /** Fields that hold only an excerpt or an empty value here, and where each is kept whole. */
  refs: z.record(z.string(), contentRef).optional(),
});
export type Envelope = z.infer<typeof envelope>;

export interface EventBody {
  readonly type: string;
}

export function eventBody<const Type extends string, Shape extends z.ZodRawShape>(
  type: Type,
  shape: Shape,
): z.ZodObject<{ type: z.ZodLiteral<Type> } & Shape> {
  return z.object({ type: z.literal(type), ...shape });
}

/** Checks a stored event but keeps the very object: a copy without unknown fields would not match its hash. */
export function storedEvent<Body, Head>(
  body: z.ZodType<Body>,
  head: z.ZodType<Head>,
): z.ZodType<Body & Head> {
  const errorIn = (value: unknown): z.ZodError | undefined =>
    head.safeParse(value).error ?? body.safeParse(value).error;
  const isEvent = (value: unknown): boolean =>
    z.validate(compiled(head), value) && z.validate(compiled(body), value);
  return z.custom<Body & Head>(isEvent, {
    error: ({ input }) => describeIssues(errorIn(input) ?? new z.ZodError([])),
  });
}
