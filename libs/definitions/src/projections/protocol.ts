// What the ledger and a process that runs projection code say to each other, one request at a time.
import { LIMITS, RUN_EVENT_TYPES, type RunEvent } from '@belay/contracts';
import { z } from 'zod';

/** Each step of a request is one file that is imported, or one event. */
export type Request =
  /** Imports the files, and keeps their projections for the requests that follow. */
  | { readonly type: 'read'; readonly dir: string; readonly files: readonly string[] }
  /** Gives each event's key, and keeps the events for `evolve`. */
  | { readonly type: 'keys'; readonly name: string; readonly events: readonly RunEvent[] }
  /** Takes the state of each of those keys that has one, and gives the states after the events. */
  | { readonly type: 'evolve'; readonly name: string; readonly states: States };

/** `step` comes before each step, so that the ledger knows where a process hung or died. */
export const hostMessage = z.discriminatedUnion('type', [
  z.object({ type: z.literal('step'), index: z.int() }),
  z.object({ type: z.literal('done'), result: z.unknown() }),
  z.object({ type: z.literal('threw'), message: z.string() }),
]);
export type HostMessage = z.infer<typeof hostMessage>;

const foundProjection = z.object({
  file: z.string(),
  name: z.string().regex(/^[\w-]{1,128}$/),
  version: z.int(),
  events: z.array(z.enum(RUN_EVENT_TYPES)),
});
export type FoundProjection = z.infer<typeof foundProjection>;

export const readResult = z.object({
  projections: z.array(foundProjection),
  problems: z.array(
    z.object({
      severity: z.enum(['error', 'warning']),
      file: z.string(),
      line: z.int(),
      column: z.int(),
      field: z.string(),
      message: z.string(),
      fix: z.string().optional(),
    }),
  ),
});
export type ReadResult = z.infer<typeof readResult>;

export const keysResult = z.array(z.string().max(LIMITS.idLength).nullable());

/** Each key with its state as JSON text. */
export const statesResult = z.array(z.tuple([z.string(), z.string().max(LIMITS.eventBytes)]));
export type States = z.infer<typeof statesResult>;
