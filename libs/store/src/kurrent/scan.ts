// One read of `$all`, unfiltered. A filtered read scans without bound, and does not say how far it got.
import { UnknownError } from '@kurrent/kurrentdb-client';
import type { FeedRecord, Position } from '../event-store.ts';
import { ownRecordOf } from './codec.ts';
import { readLog } from './reads.ts';
import type { Session } from './session.ts';
import { truncationIn, type Truncation } from './truncation.ts';

export interface Entry {
  /** With the event's id, which tells apart two servers that happen to have an event at the same offset. */
  readonly position: Position;
  /** Undefined for an event that is not this store's. */
  readonly record: FeedRecord | undefined;
  readonly truncation?: Truncation;
}

export interface Scan {
  readonly entries: readonly Entry[];
  readonly atEnd: boolean;
}

export interface ScanQuery {
  readonly streamPrefix: string;
  readonly after: Position | undefined;
  readonly count: number;
}

export const PAGE_BYTES = 4 * 1024 * 1024;

const POSITION = /^C:(\d{1,18})\/P:(\d{1,18})\/[\da-f-]{36}$/;

/** Undefined if the log ends before `after`, or has another event there. A scavenged one is simply passed over. */
export async function scan(
  session: Session,
  { streamPrefix, after, count }: ScanQuery,
): Promise<Scan | undefined> {
  const [, commit, prepare] = POSITION.exec(after ?? '') ?? [];
  const from = commit && prepare ? { commit, prepare } : undefined;
  if (after !== undefined && from === undefined) return undefined;
  const entries: Entry[] = [];
  let scanned = 0;
  let bytes = 0;
  let isKnown = from === undefined;
  await readLog(session, { from, count }, (event) => {
    const offset = event.prepare.toNumber();
    const position = `C:${event.commit.toNumber()}/P:${offset}/${event.id.text}`;
    if (++scanned === 1 && offset === Number(prepare)) return (isKnown = position === after);
    isKnown = true;
    const record = ownRecordOf(streamPrefix, event);
    entries.push({ position, record, truncation: record ? undefined : truncationIn(streamPrefix, event) });
    bytes += event.data.length;
    return bytes < PAGE_BYTES;
  }).catch((error: unknown) => {
    if (isKnown || !isBadPosition(error)) throw error;
  });
  return isKnown ? { entries, atEnd: scanned < count && bytes < PAGE_BYTES } : undefined;
}

/** Takes away the records that the `later` entries have truncated. Their places in the log stay. */
export function withoutTruncated(entries: readonly Entry[], later: readonly Entry[]): readonly Entry[] {
  const starts = new Map(later.flatMap(({ truncation: it }) => (it ? [[it.stream, it.before]] : [])));
  if (starts.size === 0) return entries;
  return entries.map((entry) => {
    const { position, record } = entry;
    return record && record.revision < (starts.get(record.stream) ?? 0)
      ? { position, record: undefined }
      : entry;
  });
}

/** Any read that fails is UNKNOWN too, so only the server's words tell a position inside a record. */
function isBadPosition(error: unknown): boolean {
  return error instanceof UnknownError && /invalid ?position/i.test(error.message);
}
