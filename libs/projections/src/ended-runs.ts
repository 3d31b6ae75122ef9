import { summary, type ReplyOf, type RequestOf } from '@belay/contracts';
import { readPage } from './paging.ts';
import type { Table } from './projection.ts';

const named = summary.pick({ runId: true });

/** From the list of runs, so that retention adds no write to any run. */
export function endedRuns(from: Table, query: RequestOf<'find_ended_runs'>): ReplyOf<'find_ended_runs'> {
  const { definition, before, limit, cursor } = query;
  // A run starts before it ends, and the index is by its start.
  const filters = { 'definition = ?': definition, 'at < ?': before, 'ended_at < ?': before };
  const { items, nextCursor } = readPage(from, { order: 'ASC', filters, limit, cursor });
  return { runIds: items.map((item) => named.parse(item).runId), nextCursor };
}
