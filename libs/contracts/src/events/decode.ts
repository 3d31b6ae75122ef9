// The one way from stored text to an event.
import type { z } from 'zod';
import { compiled } from '../compiled.ts';
import { isJsonObject, type JsonObject } from '../json.ts';

/** Gives an event of an earlier release the shape of today's, as a new object. Any other comes back as it is. */
export type Upcast = (stored: JsonObject) => JsonObject;

/**
 * By event type. No event has changed its shape so far. The gateway exports the events that a ledger has decoded, so
 * with the first upcast of a run's event, the ledger must send it `storedFormOf` each.
 */
export const UPCASTS: ReadonlyMap<unknown, Upcast> = new Map();

// Keyed by values that never change, and dies with them.
const storedForms = new WeakMap<object, JsonObject>();

/** Throws `SyntaxError` or `ZodError` if the text is no such event. */
export function decodeEvent<Event>(schema: z.ZodType<Event>, json: string): Event {
  const stored: unknown = JSON.parse(json);
  if (!isJsonObject(stored)) return schema.parse(stored);
  const current = UPCASTS.get(stored['type'])?.(stored) ?? stored;
  const event = compiled(schema).parse(current);
  if (current !== stored && isJsonObject(event)) storedForms.set(event, stored);
  return event;
}

/** Undefined if the text is no such event. */
export function eventIn<Event>(schema: z.ZodType<Event>, json: string): Event | undefined {
  try {
    return decodeEvent(schema, json);
  } catch {
    return undefined;
  }
}

/** A decoded event as the store holds it, which is the form that its hash covers. */
export function storedFormOf<Event extends object>(event: Event): Event | JsonObject {
  return storedForms.get(event) ?? event;
}
