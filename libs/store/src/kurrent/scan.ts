// One read of `$all`, unfiltered. A filtered read scans without bound, and does not say how far it got.
import { UnknownError } from '@kurrent/kurrentdb-client';
import type { FeedRecord, Position } from '../event-store.ts';
import { ownRecordOf } from './codec.ts';
import { readLog } from './reads.ts';
import type { Session } from './session.ts';

export interface Entry {
  /** With the event's id, which tells apart two servers that happen to have an event at the same offset. */
  readonly position: Position;
  /** Undefined for an event that is not this store's. */
  readonly record: FeedRecord | undefined;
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
    entries.push({ position, record: ownRecordOf(streamPrefix, event) });
    bytes += event.data.length;
    return bytes < PAGE_BYTES;
  }).catch((error: unknown) => {
    if (isKnown || !isBadPosition(error)) throw error;
  });
  return isKnown ? { entries, atEnd: scanned < count && bytes < PAGE_BYTES } : undefined;
}

/** Any read that fails is UNKNOWN too, so only the server's words tell a position inside a record. */
function isBadPosition(error: unknown): boolean {
  return error instanceof UnknownError && /invalid ?position/i.test(error.message);
}
