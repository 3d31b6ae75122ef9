// The feed is `$all`, filtered here. A filtered read on the server scans without bound, and does not say how far it got.
import { UnknownError, type KurrentDBClient } from '@kurrent/kurrentdb-client';
import { UnknownPositionError, type FeedPage, type FeedQuery, type FeedRecord } from '../event-store.ts';
import { decode, idOf, ownStreamOf, typeOf } from './codec.ts';
import type { Link } from './link.ts';
import { probe, readLog, type LogPosition, type StoredEvent } from './reads.ts';

// One page looks at no more than this, whoever wrote it.
const PAGE_EVENTS_SCANNED = 1024;
const PAGE_BYTES = 4 * 1024 * 1024;

const POSITION = /^C:(\d{1,18})\/P:(\d{1,18})\/[\da-f-]{36}$/;

interface Scan extends FeedQuery {
  readonly streamPrefix: string;
  readonly from: LogPosition | undefined;
}

/** One round trip. When nothing is new, the server sends just the event at `after`. */
export async function readFeedPage(link: Link, streamPrefix: string, query: FeedQuery): Promise<FeedPage> {
  const { after } = query;
  const [, commit, prepare] = POSITION.exec(after ?? '') ?? [];
  const from = commit && prepare ? { commit, prepare } : undefined;
  if (after === undefined || from) {
    const page = await link.run((client) => scanIfValid(client, { ...query, streamPrefix, from }));
    if (page) return page;
  }
  throw new UnknownPositionError(`This store has no position ${JSON.stringify(after)}.`);
}

/** With the event's id, which tells apart two servers that happen to have an event at the same offset. */
function positionOf(event: StoredEvent): string {
  return `C:${event.getCommitPosition()}/P:${event.getPreparePosition()}/${idOf(event)}`;
}

/**
 * A position inside a record gets an error with no class of its own. It is told from an outage by coming twice from
 * a server that answers another read each time.
 */
async function scanIfValid(client: KurrentDBClient, query: Scan): Promise<FeedPage | undefined> {
  for (let tries = 0; tries < 2; tries++) {
    try {
      return await scan(client, query);
    } catch (error) {
      if (!(error instanceof UnknownError) || query.from === undefined) throw error;
      await probe(client);
    }
  }
  return undefined;
}

/** Undefined if the log ends before `after`, or has another event there. A scavenged one is simply passed over. */
async function scan(client: KurrentDBClient, query: Scan): Promise<FeedPage | undefined> {
  const { after, from, types, limit, streamPrefix } = query;
  const records: FeedRecord[] = [];
  let last: StoredEvent | undefined;
  let scanned = 0;
  let passed = 0;
  let bytes = 0;
  let cut = false;
  await readLog(client, { from, count: PAGE_EVENTS_SCANNED }, (event) => {
    scanned += 1;
    if (scanned === 1 && event.getPreparePosition() === from?.prepare) {
      if (positionOf(event) === after) last = event;
      return last !== undefined;
    }
    cut = records.length === limit || bytes >= PAGE_BYTES;
    if (cut) return false;
    last = event;
    bytes += event.getData_asU8().length;
    const stream = ownStreamOf(streamPrefix, event);
    if (stream === undefined) return true;
    passed += 1;
    if (types?.includes(typeOf(event)) ?? true) records.push(decode(stream, event));
    return true;
  });
  if (from && !last) return undefined;
  return {
    records,
    position: last && positionOf(last),
    atEnd: !cut && scanned < PAGE_EVENTS_SCANNED,
    passed,
  };
}
