// Counts and sums by day, definition and version. Sums are exact decimals, so no rebuild rounds them another way.
import { isWithin, runStatus, type RequestOf, type RunEvent, type VersionUsage } from '@belay/contracts';
import { saturated } from '@belay/core';
import Big from 'big.js';
import type { Projection, Table } from './projection.ts';

type Metric = 'runs' | 'tokens' | 'usd' | 'unpriced' | 'denials' | 'requested' | 'closed' | 'outcome';

/** What only a run's earlier events say. `asked` holds when each open approval was requested. */
interface RunNote {
  readonly definition: string;
  readonly day: string;
  status: string;
  /** An undo is no run of the agent's own, and its success would hide the failure that it follows. */
  readonly isUndo?: boolean | undefined;
  readonly asked: Record<string, number>;
}

interface Change {
  readonly metric: Metric;
  /** A status, or an outcome's name. */
  readonly name?: string;
  /** By default the event's. */
  readonly day?: string;
  readonly count?: number;
  readonly sum?: number;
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
  ],
  fold({ database, table }, events) {
    const select = database.prepare<[string], string>(`SELECT json FROM ${table}_runs WHERE id = ?`).pluck();
    const save = database.prepare(`REPLACE INTO ${table}_runs VALUES (?, ?)`);
    const notes = new Map<string, RunNote>();
    const totals = new Map<string, { key: unknown[]; count: number; sum: Big }>();
    for (const [event] of events) {
      if (!('definitionVersion' in event)) continue;
      const note: RunNote =
        event.type === 'run_started'
          ? {
              definition: event.definition,
              day: dayOf(event.at),
              status: 'running',
              asked: {},
              isUndo: event.undo && true,
            }
          : (notes.get(event.runId) ?? JSON.parse(select.get(event.runId) ?? 'null'));
      notes.set(event.runId, note);
      for (const { metric, name = '', day = dayOf(event.at), count = 1, sum = 0 } of changesOf(note, event)) {
        const key = [note.definition, event.definitionVersion, day, metric, name];
        const id = key.join(' ');
        const total = totals.get(id) ?? { key, count: 0, sum: new Big(0) };
        totals.set(id, { key, count: total.count + count, sum: sum === 0 ? total.sum : total.sum.plus(sum) });
      }
    }
    for (const [runId, note] of notes) save.run(runId, JSON.stringify(note));
    const stored = database.prepare<unknown[], Pick<Row, 'count' | 'sum'>>(
      `SELECT count, sum FROM ${table} WHERE (definition, version, day, metric, name) = (?, ?, ?, ?, ?)`,
    );
    const replace = database.prepare(`REPLACE INTO ${table} VALUES (?, ?, ?, ?, ?, ?, ?)`);
    for (const { key, count, sum } of totals.values()) {
      const before = stored.get(...key);
      replace.run(...key, count + (before?.count ?? 0), sum.plus(before?.sum ?? 0).toString());
    }
  },
};

/** Also brings `note` up to date. */
function changesOf(note: RunNote, event: RunEvent): Change[] {
  switch (event.type) {
    case 'run_started':
      return note.isUndo ? [] : [{ metric: 'runs', name: note.status }];
    case 'run_waiting':
      return moved(note, 'waiting');
    case 'run_resumed':
      return moved(note, 'running');
    case 'run_ended':
      return moved(note, event.status);
    case 'cost':
      // A child's total is counted under its own definition.
      if (event.childRunId !== undefined) return [];
      return [
        { metric: 'tokens', count: event.tokens },
        event.usd === null ? { metric: 'unpriced' } : { metric: 'usd', sum: event.usd },
      ];
    case 'permission_check':
      return event.result === 'denied' ? [{ metric: 'denials' }] : [];
    case 'approval_requested':
      note.asked[event.approvalId] = Date.parse(event.at);
      return [{ metric: 'requested' }];
    case 'approval_decided':
    case 'approval_withdrawn': {
      const askedAt = note.asked[event.approvalId];
      delete note.asked[event.approvalId];
      return askedAt === undefined ? [] : [{ metric: 'closed', sum: Date.parse(event.at) - askedAt }];
    }
    case 'business_outcome':
      return [
        { metric: 'outcome', name: event.name, day: dayOf(event.occurredAt ?? event.at), sum: event.value },
      ];
    default:
      return [];
  }
}

/** A run stays on the day that it started, under its present status. */
function moved(note: RunNote, status: string): Change[] {
  const { day, status: was } = note;
  if (note.isUndo) return [];
  note.status = status;
  return [
    { metric: 'runs', name: was, day, count: -1 },
    { metric: 'runs', name: status, day },
  ];
}

function dayOf(time: string): string {
  return (time.endsWith('Z') ? time : new Date(time).toISOString()).slice(0, 10);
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
