// Counts and sums by day, definition and version. Sums are exact decimals, so no rebuild rounds them another way.
import {
  isWithin,
  runStatus,
  type RequestOf,
  type RunShare,
  type UsageFigure,
  type VersionUsage,
} from '@belay/contracts';
import { addUsage, dayOf, saturated, unusedRun, type Metric, type RunUsage } from '@belay/core';
import Big from 'big.js';
import type { Projection, Table } from './projection.ts';
import type { Counting } from './search/terms.ts';

/** `shares` are what the totals hold of the run. */
interface RunNote extends RunUsage {
  readonly definition: string;
  readonly version: number;
}

interface Row {
  readonly definition: string;
  readonly version: number;
  readonly day: string;
  readonly metric: Metric;
  readonly name: string;
  readonly count: number;
  readonly sum: string;
}

export const usage: Projection = {
  name: 'usage',
  schema: (table) => `
    CREATE TABLE ${table} (
      definition TEXT NOT NULL, version INTEGER NOT NULL, day TEXT NOT NULL, metric TEXT NOT NULL, name TEXT NOT NULL,
      count INTEGER NOT NULL, sum TEXT NOT NULL, PRIMARY KEY (definition, version, day, metric, name)
    ) WITHOUT ROWID;
    CREATE TABLE ${table}_runs (id TEXT PRIMARY KEY, json TEXT NOT NULL) WITHOUT ROWID;`,
  types: [
    'run_started',
    'run_waiting',
    'run_resumed',
    'run_ended',
    'cost',
    'permission_check',
    'approval_requested',
    'approval_decided',
    'approval_withdrawn',
    'business_outcome',
    'run_erased',
  ],
  fold({ database, table }, events) {
    const select = database.prepare<[string], string>(`SELECT json FROM ${table}_runs WHERE id = ?`).pluck();
    const save = database.prepare(`REPLACE INTO ${table}_runs VALUES (?, ?)`);
    const remove = database.prepare(`DELETE FROM ${table}_runs WHERE id = ?`);
    const notes = new Map<string, RunNote>();
    const totals: Totals = new Map();
    // A run's share is taken out of the totals, and its new one put in. So a receipt counts once, however many of
    // the events before it were folded.
    const takeOut = (runId: string): RunNote | null => {
      const note: RunNote | null = JSON.parse(select.get(runId) ?? 'null');
      if (note) addShares(totals, note, -1);
      return note;
    };
    for (const [event] of events) {
      if (event.type === 'run_erased') {
        if (!notes.delete(event.runId)) takeOut(event.runId);
        remove.run(event.runId);
        addShares(totals, { ...event, shares: event.usage }, 1);
      }
      if (!('definitionVersion' in event)) continue;
      const note =
        event.type === 'run_started'
          ? { definition: event.definition, version: event.definitionVersion, ...unusedRun(event.at) }
          : (notes.get(event.runId) ?? takeOut(event.runId));
      if (note === null) throw new Error(`Run ${event.runId} does not begin with run_started.`);
      notes.set(event.runId, note);
      addUsage(note, event);
    }
    for (const [runId, note] of notes) {
      addShares(totals, note, 1);
      save.run(runId, JSON.stringify(note));
    }
    saveTotals({ database, table }, totals);
  },
};

type Totals = Map<string, { key: unknown[]; count: number; sum: Big }>;

function addShares(
  totals: Totals,
  run: Pick<RunNote, 'definition' | 'version' | 'shares'>,
  sign: 1 | -1,
): void {
  for (const [day, metric, name, count, sum] of run.shares) {
    const key = [run.definition, run.version, day, metric, name];
    const id = key.join(' ');
    const total = totals.get(id) ?? { key, count: 0, sum: new Big(0) };
    total.count += sign * count;
    if (sum !== '0') total.sum = sign === 1 ? total.sum.plus(sum) : total.sum.minus(sum);
    totals.set(id, total);
  }
}

function saveTotals({ database, table }: Table, totals: Totals): void {
  const stored = database.prepare<unknown[], Pick<Row, 'count' | 'sum'>>(
    `SELECT count, sum FROM ${table} WHERE (definition, version, day, metric, name) = (?, ?, ?, ?, ?)`,
  );
  const replace = database.prepare(`REPLACE INTO ${table} VALUES (?, ?, ?, ?, ?, ?, ?)`);
  for (const { key, count, sum } of totals.values()) {
    const before = stored.get(...key);
    replace.run(...key, count + (before?.count ?? 0), sum.plus(before?.sum ?? 0).toString());
  }
}

export function readUsage(
  { database, table }: Table,
  { definition, since, by, within }: RequestOf<'read_usage'>,
): VersionUsage[] {
  const rows = database
    .prepare<{ definition: string | null; day: string }, Row>(
      `SELECT * FROM ${table} WHERE (:definition IS NULL OR definition = :definition) AND day >= :day
       ORDER BY definition, version, day, name`,
    )
    .iterate({ definition: definition ?? null, day: since === undefined ? '' : dayOf(since) });
  const groups = new Map<string, [Row, ...Row[]]>();
  for (const row of rows) {
    if (!isWithin(within, row.definition)) continue;
    const id = `${row.definition} ${row.version} ${by ? row.day : ''}`;
    if (!groups.get(id)?.push(row)) groups.set(id, [row]);
  }
  return [...groups.values()].map((group) => describe(group, by === 'day'));
}

/** The metrics of a figure that give a share's `count` and its `sum`. */
const METRICS_OF: Readonly<Record<UsageFigure, readonly [count: Metric, sum: Metric]>> = {
  runs: ['runs', 'runs'],
  cost: ['tokens', 'usd'],
  denials: ['denials', 'denials'],
  approvals: ['closed', 'closed'],
  outcomes: ['outcome', 'outcome'],
};

/** What each of these runs adds to a figure. They are the very shares that the totals hold, so they add up to those. */
export function readShares(
  { database, table }: Table,
  runIds: readonly string[],
  { figure, firstDay, lastDay, outcome }: Counting,
): Record<string, RunShare> {
  const select = database.prepare<[string], string>(`SELECT json FROM ${table}_runs WHERE id = ?`).pluck();
  const [counted, summed] = METRICS_OF[figure];
  function shareOf(runId: string): RunShare {
    const note: RunNote | null = JSON.parse(select.get(runId) ?? 'null');
    const total = { count: 0, sum: new Big(0) };
    for (const [day, metric, name, count, sum] of note?.shares ?? []) {
      if (day < firstDay || day > lastDay || (metric === 'outcome' && name !== outcome)) continue;
      if (metric === counted) total.count += count;
      if (metric === summed) total.sum = total.sum.plus(sum);
    }
    return { count: saturated(total.count), sum: saturated(total.sum.toNumber()) };
  }
  return Object.fromEntries(runIds.map((runId) => [runId, shareOf(runId)]));
}

function describe(rows: readonly [Row, ...Row[]], withDay: boolean): VersionUsage {
  const totals = new Map<string, { count: number; sum: Big }>();
  const total = (metric: Metric, name = ''): { count: number; sum: Big } =>
    totals.get(`${metric} ${name}`) ?? { count: 0, sum: new Big(0) };
  for (const { metric, name, count, sum } of rows) {
    const before = total(metric, name);
    totals.set(`${metric} ${name}`, { count: before.count + count, sum: before.sum.plus(sum) });
  }
  const [{ definition, version, day }] = rows;
  const runs = { running: 0, waiting: 0, completed: 0, stopped: 0, handed_off: 0, failed: 0, cancelled: 0 };
  for (const status of runStatus.options) runs[status] = total('runs', status).count;
  const pricedUsd = saturated(total('usd').sum.toNumber());
  const names = new Set(rows.filter(({ metric }) => metric === 'outcome').map(({ name }) => name));
  return {
    definition,
    definitionVersion: version,
    ...(withDay && { day }),
    runs,
    tokens: saturated(total('tokens').count),
    usd: total('unpriced').count > 0 ? null : pricedUsd,
    pricedUsd,
    denials: total('denials').count,
    approvals: {
      requested: total('requested').count,
      closed: total('closed').count,
      waitedMs: total('closed').sum.toNumber(),
    },
    outcomes: [...names].toSorted().map((name) => {
      const { count, sum } = total('outcome', name);
      return { name, count, value: sum.toNumber() };
    }),
  };
}
