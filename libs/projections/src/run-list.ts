import { refuse, RefusedError, summary, type RequestOf, type RunPage } from '@belay/contracts';
import { dayOf } from '@belay/core';
import { countRows, readPage, withinFilter, type Filters } from './paging.ts';
import type { Table } from './projection.ts';
import { findRuns } from './search/term-index.ts';
import { ALL_DAYS, countedRange, toolMark, type Counting, type TermRange } from './search/terms.ts';
import { termsOfText } from './search/words.ts';

type Query = RequestOf<'list_runs'>;

/** Up to this many, reading each run's row is quicker than walking an index of all runs. */
const FEW_RUNS = 2000;

export function listRuns(from: Table, query: Query): RunPage {
  const { limit, cursor } = query;
  const [columns, matches] = [columnFilters(query), matchesOf(from, query)];
  const filters = { ...columns, ...(matches && among(matches)) };
  // SQLite cannot tell that there are few, and might walk an index for the order.
  const rows = matches && matches.length <= FEW_RUNS ? { ...from, table: `${from.table} NOT INDEXED` } : from;
  const { items, nextCursor } = readPage(rows, { order: 'DESC', filters, limit, cursor });
  function total(): number {
    if (cursor === undefined && nextCursor === null) return items.length;
    const isFiltered = Object.values(columns).some((value) => value !== undefined);
    return matches && !isFiltered ? matches.length : countRows(rows, filters);
  }
  return { runs: items.map((item) => summary.parse(item)), nextCursor, total: total() };
}

export function countingOf({ counted: figure, since, until, outcome }: Query): Counting | undefined {
  if (figure === undefined) return undefined;
  if (figure === 'outcomes' && outcome === undefined)
    throw new RefusedError(refuse('invalid', 'counted=outcomes needs outcome, the name of those to count.'));
  return {
    figure,
    firstDay: since === undefined ? ALL_DAYS.firstDay : dayOf(since),
    lastDay: until === undefined ? ALL_DAYS.lastDay : dayOf(until),
    outcome: figure === 'outcomes' ? outcome : undefined,
  };
}

const inUtc = (time: string | undefined): string | undefined => time && new Date(time).toISOString();

function columnFilters(query: Query): Filters {
  const { since, until } = query;
  return {
    'definition = ?': query.definition,
    ...withinFilter(query.within),
    'version = ?': query.version,
    'status = ?': query.status,
    'fault = ?': query.fault,
    'thread = ?': query.thread,
    'intent_id = ?': query.intentId,
    'requester = ?': query.requester,
    'ended_at >= ?': inUtc(query.endedSince),
    // A figure counts what happened on those days, even in a run that started earlier.
    ...(query.counted === undefined && {
      'at >= ?': inUtc(since),
      'at <= ?': inUtc(until?.includes('T') === false ? `${until}T23:59:59.999Z` : until),
    }),
  };
}

/** The numbers of the runs that have the terms asked for, or undefined if none are. */
function matchesOf(from: Table, query: Query): number[] | undefined {
  const { q = '', tool, denied, outcome } = query;
  // Longer terms are rarer.
  const words = [...new Set(termsOfText(q))].toSorted((a, b) => b.length - a.length);
  const counting = countingOf(query);
  const denial = countedRange({ figure: 'denials', ...ALL_DAYS });
  const wanted = [...words, ...(tool === undefined ? [] : [toolMark(tool)])].map((it): TermRange => [it, it]);
  if (denied === true) wanted.push(denial);
  if (outcome !== undefined) wanted.push(countedRange({ figure: 'outcomes', ...ALL_DAYS, outcome }));
  if (counting) wanted.push(countedRange(counting));
  // Text with no word in it, such as `*`, is in no run.
  if (words.length === 0 && q.trim() !== '') return [];
  if (wanted.length === 0 && denied === undefined) return undefined;
  return findRuns(from, wanted, denied === false ? [denial] : []);
}

/** `numbers` are in rising order. */
function among(numbers: readonly number[]): Filters {
  if (numbers.length <= FEW_RUNS)
    return { 'number IN (SELECT value FROM json_each(?))': JSON.stringify(numbers) };
  const [first = 0, last = 0] = [numbers[0], numbers.at(-1)];
  const marks = Buffer.alloc(last - first + 1);
  for (const number of numbers) marks[number - first] = 1;
  // `substr` counts from 1, and from the end if its position is negative.
  return { [`substr(?, max(number - ${first} + 1, 0), 1) = x'01'`]: marks };
}
