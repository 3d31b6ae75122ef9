// How a record is kept as a KurrentDB event.
import type { FeedRecord } from '../event-store.ts';
import type { StoredEvent } from './wire.ts';

/**
 * An event's metadata. It names the stream without its prefix, so that neither a store under another prefix nor a copy
 * that a projection made elsewhere passes for ours.
 */
export function markOf(stream: string): string {
  return JSON.stringify({ belay: stream });
}

/** Undefined if this store did not write the event. */
export function ownRecordOf(streamPrefix: string, event: StoredEvent): FeedRecord | undefined {
  const { name } = event.stream;
  const stream = name.slice(streamPrefix.length);
  if (!name.startsWith(streamPrefix) || !isMarked(event, stream)) return undefined;
  const { revision, id, system, data } = event;
  return {
    stream,
    revision: revision.toNumber(),
    id: id.text,
    type: system.type ?? '',
    json: data.toString(),
  };
}

function isMarked({ metadata }: StoredEvent, stream: string): boolean {
  if (metadata === '') return false;
  try {
    return JSON.parse(metadata)?.belay === stream;
  } catch {
    return false;
  }
}
