// How a record is kept as a KurrentDB event.
import { binaryEvent, jsonEvent, type EventData } from '@kurrent/kurrentdb-client';
import type { FeedRecord, NewRecord } from '../event-store.ts';
import type { StoredEvent } from './reads.ts';

/**
 * The client takes JSON as a value, never as text. Text that this would change is kept as bytes. What
 * `JSON.stringify` wrote, as all of Belay's events are, is kept as JSON, which the server's UI and projections read.
 */
export function encode(stream: string, { id, type, json }: NewRecord): EventData {
  // Names the stream without its prefix, so that neither a store under another prefix nor a copy that a
  // projection made elsewhere passes for ours.
  const metadata = { belay: stream };
  const data = JSON.parse(json);
  return JSON.stringify(data) === json
    ? jsonEvent({ id, type, data, metadata })
    : binaryEvent({ id, type, data: Buffer.from(json), metadata });
}

/** The event's stream as the port names it, or undefined if this store did not write the event. */
export function ownStreamOf(streamPrefix: string, event: StoredEvent): string | undefined {
  const stored = textOf(event.getStreamIdentifier()?.getStreamName_asU8());
  const stream = stored.slice(streamPrefix.length);
  return stored.startsWith(streamPrefix) && isMarked(event, stream) ? stream : undefined;
}

export function decode(stream: string, event: StoredEvent): FeedRecord {
  const revision = Number(event.getStreamRevision());
  return { stream, revision, id: idOf(event), type: typeOf(event), json: textOf(event.getData_asU8()) };
}

export function idOf(event: StoredEvent): string {
  return event.getId()?.getString() ?? '';
}

export function typeOf(event: StoredEvent): string {
  return event.getMetadataMap().get('type') ?? '';
}

function isMarked(event: StoredEvent, stream: string): boolean {
  const metadata = textOf(event.getCustomMetadata_asU8());
  if (metadata === '') return false;
  try {
    return JSON.parse(metadata)?.belay === stream;
  } catch {
    return false;
  }
}

function textOf(bytes: Uint8Array = new Uint8Array()): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString();
}
