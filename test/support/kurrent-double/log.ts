// The double's transaction log, in memory, with KurrentDB's rules for expected revisions and resent ids.
import { randomUUID } from 'node:crypto';

export interface ProposedEvent {
  id: string;
  type: string;
  contentType: string;
  data: Buffer;
  metadata: Buffer;
}

export interface StoredEvent extends ProposedEvent {
  stream: string;
  revision: number;
  /** An offset in bytes, as on the server, so most numbers are no event's position. */
  position: number;
  createdAt: number;
}

/** A revision, where -1 is no stream. */
export type Expected = number | 'any' | 'stream_exists';
export type Written =
  | { kind: 'success'; revision: number; position: number }
  | { kind: 'conflict'; revision: number };

const RECORD_HEADER_BYTES = 64;
const ALL_REVISIONS = '9223372036854775807';

export const sizeOf = ({ type, data, metadata }: ProposedEvent) =>
  data.length + metadata.length + type.length * 2;

export function proposed(type: string, data: unknown, metadata?: unknown): ProposedEvent {
  const [dataBytes, metadataBytes] = [data, metadata].map((value) =>
    Buffer.from(JSON.stringify(value) ?? ''),
  );
  return {
    id: randomUUID(),
    type,
    contentType: 'application/json',
    data: dataBytes,
    metadata: metadataBytes,
  };
}

export class Log {
  all: StoredEvent[] = [];
  readonly streams = new Map<string, StoredEvent[]>();
  readonly tombstones = new Set<string>();
  /** The first revision that reads of a stream show, where that is not 0. Infinity while it is soft-deleted. */
  readonly truncations = new Map<string, number>();
  /** The stream that each id was first written to. */
  readonly streamOfId = new Map<string, string>();
  /** Called after each write. */
  readonly listeners = new Set<() => void>();
  readonly #offsets = new Set<number>();
  #end = 0;

  constructor() {
    this.append('$user-admin', 'any', [proposed('$UserCreated', { loginName: 'admin' })]);
  }

  append(stream: string, expected: Expected, events: ProposedEvent[]): Written {
    const stored = this.streams.get(stream) ?? [];
    const revision = stored.at(-1)?.revision ?? -1;
    const conflict = { kind: 'conflict', revision } as const;
    const isDeleted = this.truncations.get(stream) === Infinity;
    if (expected === 'stream_exists' && revision === -1) return conflict;
    if (typeof expected === 'string') {
      const known = events.map(({ id }) => stored.findLast((event) => event.id === id));
      if (known[0]) return known.every(Boolean) ? success(known.at(-1)) : conflict;
    } else if (expected !== revision) {
      const following = stored.filter((event) => event.revision > expected);
      const resent = events.every(({ id }, index) => following[index]?.id === id);
      if (resent) return success(following[events.length - 1]);
      if (expected !== -1 || !isDeleted) return conflict;
    }
    const written = events.map((event, index) => this.#write(stream, revision + 1 + index, event));
    if (isDeleted) this.truncate(stream, revision + 1);
    if (stream.startsWith('$$'))
      this.truncations.set(stream.slice(2), JSON.parse(written.at(-1).data.toString()).$tb ?? 0);
    // What the standard projections and the statistics writer add to `$all`.
    if (!stream.startsWith('$')) {
      for (const event of written) this.#writeSystem(`$et-${event.type}`, linkTo(event));
      if (revision === -1)
        this.#writeSystem('$stats-127.0.0.1:2113', proposed('$statsCollected', { cpu: 0 }));
    }
    for (const listener of this.listeners) listener();
    return success(written.at(-1));
  }

  /** Hides a stream's events from its own reads, but not from `$all`. Without `before`, this is a soft delete. */
  truncate(stream: string, before = Infinity) {
    this.truncations.set(stream, before);
    const data = Buffer.from(`{"$tb":${before === Infinity ? ALL_REVISIONS : before}}`);
    this.#writeSystem(`$$${stream}`, { ...proposed('$metadata', undefined), data });
  }

  /** The index in `all` of the first event at or after `position`, or undefined if that is inside a record. */
  indexAt(position: number) {
    if (position < this.#end && !this.#offsets.has(position)) return undefined;
    return this.all.findLastIndex((event) => event.position < position) + 1;
  }

  /** Takes events away, as a scavenge does. The others keep their positions and revisions. */
  scavenge(gone: (event: StoredEvent) => boolean) {
    this.all = this.all.filter((event) => !gone(event));
    for (const [name, events] of this.streams)
      this.streams.set(
        name,
        events.filter((event) => !gone(event)),
      );
  }

  #writeSystem(stream: string, event: ProposedEvent) {
    this.#write(stream, (this.streams.get(stream)?.at(-1)?.revision ?? -1) + 1, event);
  }

  #write(stream: string, revision: number, event: ProposedEvent) {
    const stored = { ...event, stream, revision, position: this.#end, createdAt: Date.now() };
    this.#offsets.add(this.#end);
    this.#end += sizeOf(event) + RECORD_HEADER_BYTES;
    this.all.push(stored);
    if (!stream.startsWith('$') && !this.streamOfId.has(event.id)) this.streamOfId.set(event.id, stream);
    if (!this.streams.has(stream)) this.streams.set(stream, []);
    this.streams.get(stream).push(stored);
    return stored;
  }
}

const success = ({ revision, position }: StoredEvent) => ({ kind: 'success', revision, position }) as const;

function linkTo({ revision, stream }: StoredEvent): ProposedEvent {
  return {
    ...proposed('$>', undefined),
    contentType: 'application/octet-stream',
    data: Buffer.from(`${revision}@${stream}`),
  };
}
