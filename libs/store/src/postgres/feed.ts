import { UnknownPositionError, type FeedPage, type FeedQuery, type FeedRecord } from '../event-store.ts';
import type { Connection } from './connection.ts';

const PAGE_RECORDS_SCANNED = 8192;
const PAGE_BYTES = 4 * 1024 * 1024;

/**
 * A position is a record's number and a stamp, which is when that record was written. A store that was restored, or a
 * standby that was behind, gives the same numbers to other records. The stamp tells those apart.
 */
const POSITION = /^([1-9]\d{0,14})@([\da-f]{16})?$/;
const STAMP = `encode(timestamptz_send(written_at), 'hex')`;

type Bounds = [last: string | null, stampAfter: string | null, stampAtEnd: string | null, cut: string | null];
type Found = [stream: string, revision: string, id: string, type: string, json: string, skipped: string];
type Row = [...Bounds, ...(Found | [null])];

/** One statement, and so one snapshot. Every row repeats the bounds, and an empty page is one row of them. */
function pageQuery(schema: string, headsOnly: boolean): string {
  const heads = `(SELECT DISTINCT ON (stream) *, count(*) OVER (PARTITION BY stream) - 1 AS skipped
                  FROM page ORDER BY stream, position DESC)`;
  return `
    WITH page AS (
      SELECT * FROM (
        SELECT *, sum(octet_length(json)) OVER (ORDER BY position ROWS UNBOUNDED PRECEDING) AS bytes
        FROM ${schema}.records
        WHERE position > $1 AND position <= $2 AND ($3::text[] IS NULL OR type = ANY ($3))
        ORDER BY position LIMIT $4
      ) measured WHERE bytes - octet_length(json) < ${PAGE_BYTES}
    ), bounds AS MATERIALIZED (
      SELECT (SELECT max(position) FROM ${schema}.records) AS last,
        CASE WHEN count(*) = $4 OR max(bytes) >= ${PAGE_BYTES} THEN max(position) END AS cut
      FROM page
    )
    SELECT last,
      (SELECT ${STAMP} FROM ${schema}.records WHERE position = $1),
      (SELECT ${STAMP} FROM ${schema}.records WHERE position = (SELECT coalesce(cut, least(last, $2)) FROM bounds)),
      cut,
      (SELECT name FROM ${schema}.streams WHERE id = found.stream),
      revision, id, type, json, ${headsOnly ? 'skipped' : '0'}
    FROM bounds LEFT JOIN ${headsOnly ? heads : 'page'} found ON true
    ORDER BY position`;
}

export async function readFeedPage(
  connection: Connection,
  schema: string,
  query: FeedQuery,
): Promise<FeedPage> {
  const [, number, stamp] = POSITION.exec(query.after ?? '') ?? [];
  const after = Number(number ?? 0);
  const upTo = after + PAGE_RECORDS_SCANNED;
  const headsOnly = query.headsOnly === true && query.types === undefined;
  const values = [after, upTo, query.types ?? null, query.limit];
  const rows = await connection.query<Row>(pageQuery(schema, headsOnly), values);
  const [lastText, stampAfter, stampAtEnd, cut] = rows[0] ?? [];
  const last = Number(lastText ?? 0);
  // A record that has been deleted since has no stamp left to compare.
  const isKnown = number !== undefined && after <= last && (stampAfter === null || stampAfter === stamp);
  if (query.after !== undefined && !isKnown) {
    throw new UnknownPositionError(`This store has no position ${JSON.stringify(query.after)}.`);
  }
  const reached = Number(cut ?? Math.min(last, upTo));
  return {
    records: rows.flatMap(([, , , , ...found]) => (found[0] === null ? [] : recordOf(found, headsOnly))),
    position: reached === after ? query.after : `${reached}@${stampAtEnd ?? ''}`,
    atEnd: reached === last,
    passed: reached - after,
    remaining: last - reached,
  };
}

function recordOf([stream, revision, id, type, json, skipped]: Found, headsOnly: boolean): FeedRecord {
  const record = { stream, revision: Number(revision), id, type, json };
  return headsOnly ? { ...record, skipped: Number(skipped) } : record;
}
