import {
  envelope,
  isJsonObject,
  jsonIn,
  matchesHash,
  type Envelope,
  type JsonObject,
} from '@belay/contracts';
import type { Head } from '@belay/core';

/** Any event, of a type that this release knows or not: its place in a chain does not depend on its fields. */
export type Link = Envelope & JsonObject;

export function parseObject(text: string): JsonObject | undefined {
  const value = jsonIn(text);
  return isJsonObject(value) ? value : undefined;
}

export function isLink(value: JsonObject | undefined): value is Link {
  return envelope.safeParse(value).success;
}

export function streamOf({ runId, stream }: JsonObject): string {
  return typeof stream === 'string' ? stream : `run-${typeof runId === 'string' ? runId : ''}`;
}

/** Why `event` is not the one that follows `head` in `stream`, if it is not. */
export function brokenLink(event: Link, stream: string, head: Head): string | undefined {
  if (!matchesHash(event)) return `event ${event.seq} was changed: its content does not match its hash`;
  if (streamOf(event) !== stream) return `event ${event.seq} belongs to ${streamOf(event)}`;
  if (event.seq !== head.seq + 1)
    return `event ${head.seq + 1} is missing or out of order: event ${event.seq} stands in its place`;
  return event.prev === head.hash
    ? undefined
    : `event ${event.seq} does not follow from event ${head.seq}, so one of them was replaced`;
}
