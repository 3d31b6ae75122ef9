import { refuse, RefusedError, type Within } from '@belay/contracts';
import type { Table } from './projection.ts';

/** SQL conditions with one parameter each. Those whose value is undefined are left out. */
export type Filters = Readonly<Record<string, string | number | Buffer | undefined>>;

export interface PageQuery {
  readonly order: 'ASC' | 'DESC';
  readonly filters: Filters;
  /** A further condition, on each row's parsed `json`. */
  readonly keeps?: ((item: unknown) => boolean) | undefined;
  readonly limit: number;
  readonly cursor: string | undefined;
}

interface Row {
  readonly at: string;
  readonly id: string;
  readonly json: string;
}

const PAGE_BYTES = 8 * 1024 * 1024;

/** Pages a table with the columns `at`, `id` and `json`. A cursor holds no row number, so any ledger can go on from it. */
export function readPage(
  { database, table }: Table,
  query: PageQuery,
): { items: unknown[]; nextCursor: string | null } {
  const { conditions, values } = applied(query.filters);
  if (query.cursor !== undefined) {
    conditions.push(`(at, id) ${query.order === 'ASC' ? '>' : '<'} (?, ?)`);
    values.push(...decodeCursor(query.cursor));
  }
  const rows = database
    .prepare<unknown[], Row>(
      `SELECT at, id, json FROM ${table} WHERE ${conditions.join(' AND ') || 'true'}
       ORDER BY at ${query.order}, id ${query.order}`,
    )
    .iterate(...values);
  const { taken, nextCursor } = takePage(
    query.keeps ? kept(rows, query.keeps) : rows,
    query.limit,
    encodeCursor,
  );
  return { items: taken.map(({ json }): unknown => JSON.parse(json)), nextCursor };
}

export function countRows({ database, table }: Table, filters: Filters): number {
  const { conditions, values } = applied(filters);
  const where = conditions.length > 0 ? `WHERE ${conditions.join(' AND ')}` : '';
  const count = database.prepare<unknown[], number>(`SELECT count(*) FROM ${table} ${where}`).pluck();
  return count.get(...values) ?? 0;
}

function applied(filters: Filters): { conditions: string[]; values: unknown[] } {
  const given = Object.entries(filters).filter(([, value]) => value !== undefined);
  return { conditions: given.map(([condition]) => condition), values: given.map(([, value]) => value) };
}

function* kept(rows: Iterable<Row>, keeps: (item: unknown) => boolean): Iterable<Row> {
  for (const row of rows) if (keeps(JSON.parse(row.json))) yield row;
}

/** Up to `limit` rows, or fewer if they are large. */
export function takePage<Taken extends { readonly json: string }>(
  rows: Iterable<Taken>,
  limit: number,
  cursorOf: (last: Taken) => string,
): { taken: Taken[]; nextCursor: string | null } {
  const taken: Taken[] = [];
  let bytes = 0;
  for (const row of rows) {
    const last = taken.at(-1);
    if (last && (taken.length === limit || bytes > PAGE_BYTES)) return { taken, nextCursor: cursorOf(last) };
    taken.push(row);
    bytes += row.json.length;
  }
  return { taken, nextCursor: null };
}

export function badCursor(): RefusedError {
  return new RefusedError(refuse('invalid', 'The cursor is not one that this list gave as nextCursor.'));
}

function encodeCursor({ at, id }: Row): string {
  return Buffer.from(`${at} ${id}`).toString('base64url');
}

function decodeCursor(cursor: string): [at: string, id: string] {
  const [, at, id] = /^(\d{4}-[\d\-T:.]+Z) ([\w-]+)$/.exec(Buffer.from(cursor, 'base64url').toString()) ?? [];
  if (at !== undefined && id !== undefined) return [at, id];
  throw badCursor();
}

/**
 * The filter that keeps the rows of some definitions. One alone is compared directly, so that its index gives the order.
 * For several, `+` keeps SQLite off that index, after which it would have to sort all their rows.
 */
export function withinFilter(within: Within): Record<string, string | undefined> {
  const names = [within ?? []].flat();
  if (within === undefined || names.length === 1) return { '? = definition': names[0] };
  return { '+definition IN (SELECT value FROM json_each(?))': JSON.stringify(names) };
}
