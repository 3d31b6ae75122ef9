import { refuse, RefusedError } from '@belay/contracts';
import type { Connection } from '@belay/store';

export interface PageQuery {
  readonly table: string;
  readonly order: 'ASC' | 'DESC';
  /** SQL conditions with one parameter each. Those whose value is undefined are left out. */
  readonly filters: Readonly<Record<string, string | undefined>>;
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
  database: Connection,
  query: PageQuery,
): { items: unknown[]; nextCursor: string | null } {
  const filters = Object.entries(query.filters).filter(([, value]) => value !== undefined);
  const conditions = filters.map(([condition]) => condition);
  const values = filters.map(([, value]) => value);
  if (query.cursor !== undefined) {
    conditions.push(`(at, id) ${query.order === 'ASC' ? '>' : '<'} (?, ?)`);
    values.push(...decodeCursor(query.cursor));
  }
  const rows = database
    .prepare<unknown[], Row>(
      `SELECT at, id, json FROM ${query.table} WHERE ${conditions.join(' AND ') || 'true'}
       ORDER BY at ${query.order}, id ${query.order}`,
    )
    .iterate(...values);
  const items: unknown[] = [];
  let last: Row | undefined;
  let bytes = 0;
  for (const row of rows) {
    if (last && (items.length === query.limit || bytes > PAGE_BYTES))
      return { items, nextCursor: encodeCursor(last) };
    items.push(JSON.parse(row.json));
    bytes += row.json.length;
    last = row;
  }
  return { items, nextCursor: null };
}

function encodeCursor({ at, id }: Row): string {
  return Buffer.from(`${at} ${id}`).toString('base64url');
}

function decodeCursor(cursor: string): [at: string, id: string] {
  const [, at, id] = /^(\d{4}-[\d\-T:.]+Z) ([\w-]+)$/.exec(Buffer.from(cursor, 'base64url').toString()) ?? [];
  if (at !== undefined && id !== undefined) return [at, id];
  throw new RefusedError(refuse('invalid', 'The cursor is not one that this list gave as nextCursor.'));
}
