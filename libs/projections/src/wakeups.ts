// The index of open streams, by when the ledger should next look at each. Looking early is always harmless.
import { partitionOf } from '@belay/contracts';
import { isSignalStream } from '@belay/core';
import type { Folded, Projection, Table } from './projection.ts';
import { foldSignals, foldWaitingChildren, waitingChildrenSchema } from './wait-wakeups.ts';

/** The ledger that wrote an event has this long to act on it, before the sweep looks at the stream. */
const HEAD_START_MS = 2000;
const VERSION_CHANGES = ['definition_published', 'rollout_promoted', 'version_rolled_back'] as const;
/** After these a run counts as active, until a look finds that it is queued. */
const ACTIVATING: ReadonlySet<string> = new Set([
  'run_started',
  'turn_started',
  'run_resumed',
  'run_unparked',
]);

const IN_PARTITIONS = 'part IN (SELECT value FROM json_each(?))';

function endsStream(event: Folded[0]): boolean {
  if (event.type === 'run_ended') return event.pending === undefined;
  if (event.type === 'pending_closed') return event.last === true;
  if (event.type === 'run_erased' || event.type === 'erasure_ended') return true;
  return event.type === 'firing_ended' || event.type === 'sequel_started' || event.type === 'sequel_refused';
}

/** A run that has ended is open again while it owes a sequel. */
function endedIn(page: readonly Folded[]): Set<string> {
  const ended = new Set<string>();
  for (const [event, stream] of page) {
    if (event.type === 'sequel_requested') ended.delete(stream);
    else if (endsStream(event)) ended.add(stream);
  }
  return ended;
}

export const wakeups: Projection = {
  name: 'wakeups',
  schema: (table) => `
    CREATE TABLE ${table} (
      stream TEXT PRIMARY KEY, part INTEGER NOT NULL, seq INTEGER NOT NULL, wake_at INTEGER,
      idle INTEGER NOT NULL DEFAULT 0, active INTEGER, queued INTEGER NOT NULL DEFAULT 0, key_id TEXT,
      holds INTEGER NOT NULL DEFAULT 0
    ) WITHOUT ROWID;
    CREATE INDEX ${table}_by_time ON ${table} (queued, part, wake_at) WHERE wake_at IS NOT NULL;
    CREATE INDEX ${table}_active ON ${table} (part) WHERE active = 1;
    ${waitingChildrenSchema(table)}`,
  types: [
    'run_started',
    'turn_started',
    'run_waiting',
    'run_resumed',
    'run_parked',
    'run_unparked',
    'run_ended',
    'pending_waiting',
    'pending_closed',
    'pending_stopped',
    'signal_received',
    'waiters_left',
    'sequel_requested',
    'sequel_started',
    'sequel_refused',
    'budget_held',
    'budget_settled',
    'halt_lifted',
    'key_revoked',
    ...VERSION_CHANGES,
    'firing_started',
    'firing_ended',
    'run_erased',
    'erasure_requested',
    'erasure_ended',
  ],
  fold({ database, table }, events) {
    const poke = database.prepare(`
      INSERT INTO ${table} (stream, part, seq, wake_at, active) VALUES (:stream, :part, :seq, :at, :active)
      ON CONFLICT DO UPDATE SET
        seq = :seq, idle = 0, queued = 0, active = :active, wake_at = min(coalesce(wake_at, :at), :at)
      WHERE seq < :seq`);
    const noteKey = database.prepare(`UPDATE ${table} SET key_id = ? WHERE stream = ?`);
    const wakeRunsOfKey = database.prepare(`UPDATE ${table} SET wake_at = 0, queued = 0 WHERE key_id = ?`);
    const remove = database.prepare(`DELETE FROM ${table} WHERE stream = ?`);
    const page = [...events];
    // In a rebuild most runs end within the page, and need no row meanwhile.
    const ended = endedIn(page);
    for (const stream of ended) remove.run(stream);
    for (const [event, stream] of page) {
      if (ended.has(stream) || event.type === 'budget_settled' || isSignalStream(stream)) continue;
      if (event.type === 'halt_lifted') database.exec(`UPDATE ${table} SET wake_at = 0 WHERE NOT idle`);
      else if (event.type === 'key_revoked') wakeRunsOfKey.run(event.keyId);
      else {
        const active = Number(ACTIVATING.has(event.type));
        // Only the sweep acts on a new version's schedules.
        const at = VERSION_CHANGES.some((type) => type === event.type)
          ? 0
          : Date.parse(event.at) + HEAD_START_MS;
        poke.run({ stream, part: partitionOf(stream), seq: event.seq, at, active });
      }
      if (event.type === 'run_started') noteKey.run(event.keyId, stream);
    }
    countHolds({ database, table }, page);
    foldSignals({ database, table }, page, HEAD_START_MS);
    foldWaitingChildren({ database, table }, page);
  },
};

/**
 * A budget never ends, so its row goes with its last open hold. Only its owner audits it, and any other ledger would
 * otherwise keep a row for every key and window, and audit them all when it takes over.
 */
function countHolds({ database, table }: Table, page: readonly Folded[]): void {
  const changes = new Map<string, number>();
  for (const [{ type }, stream] of page) {
    if (type === 'budget_held' || type === 'budget_settled')
      changes.set(stream, (changes.get(stream) ?? 0) + (type === 'budget_held' ? 1 : -1));
  }
  if (changes.size === 0) return;
  const count = database.prepare(`UPDATE ${table} SET holds = holds + ? WHERE stream = ?`);
  const remove = database.prepare(`DELETE FROM ${table} WHERE stream = ? AND holds <= 0`);
  for (const [stream, change] of changes) {
    count.run(change, stream);
    remove.run(stream);
  }
}

/** What a ledger found when it looked at a stream as of `seq`. */
export interface Wakeup {
  readonly seq: number;
  /** Null if only a person can move it on, and `never` if it is done. */
  readonly at: number | null | 'never';
  /** It waits for an approval, a signal or a time, so neither a lost message nor a lifted halt concerns it. */
  readonly idle?: boolean | undefined;
  /** It is a run with work for workers. Undefined leaves that as it was. */
  readonly active?: boolean | undefined;
  /** It waits in line, and is looked at only in case the news of its turn was lost. */
  readonly queued?: boolean | undefined;
}

/**
 * Not part of the fold: these only put off looks that would find nothing to do. A `wake_at` of 0 stays until
 * `markNoticed`, since it may be for a revocation or a lifted halt that came after the look.
 */
export function saveWakeups({ database, table }: Table, found: ReadonlyMap<string, Wakeup>): void {
  const save = database.prepare(`
    INSERT INTO ${table} (stream, part, seq, wake_at, idle, active, queued)
    VALUES (:stream, :part, :seq, :at, :idle, :active, :queued)
    ON CONFLICT DO UPDATE SET
      seq = :seq, wake_at = iif(wake_at = 0, 0, :at), idle = :idle, active = coalesce(:active, active),
      queued = iif(wake_at = 0, min(queued, :queued), :queued)
    WHERE seq <= :seq`);
  const remove = database.prepare(`DELETE FROM ${table} WHERE stream = ? AND seq <= ?`);
  for (const [stream, { seq, at, idle, active, queued }] of found) {
    if (at === 'never') remove.run(stream, seq);
    else
      save.run({
        stream,
        part: partitionOf(stream),
        seq,
        at,
        idle: idle ? 1 : 0,
        queued: queued ? 1 : 0,
        active: active === undefined ? null : Number(active),
      });
  }
}

/** For streams that are about to be looked at. They stay due until that look is saved. */
export function markNoticed({ database, table }: Table, streams: readonly { stream: string }[]): void {
  const mark = database.prepare(`UPDATE ${table} SET wake_at = 1 WHERE stream = ? AND wake_at = 0`);
  for (const { stream } of streams) mark.run(stream);
}

export function wakeBusy({ database, table }: Table, partitions: readonly number[]): void {
  database
    .prepare(`UPDATE ${table} SET wake_at = 0 WHERE NOT idle AND ${IN_PARTITIONS}`)
    .run(JSON.stringify(partitions));
}

export function countActive({ database, table }: Table, partitions: readonly number[]): number {
  const count = database.prepare<[string], number>(
    `SELECT count(*) FROM ${table} WHERE active = 1 AND ${IN_PARTITIONS}`,
  );
  return count.pluck().get(JSON.stringify(partitions)) ?? 0;
}

/** The runs that a revocation of the key wakes. */
export function openRunsOfKey({ database, table }: Table, keyId: string): string[] {
  return database
    .prepare<[string], string>(`SELECT substr(stream, length('run-') + 1) FROM ${table} WHERE key_id = ?`)
    .pluck()
    .all(keyId);
}

export interface DueQuery {
  readonly now: number;
  readonly limit: number;
  readonly partitions: readonly number[];
  readonly withTriggers: boolean;
}

export interface DueStream {
  readonly stream: string;
  readonly seq: number;
  readonly queued: 0 | 1;
}

/** Queued runs get only the room that other streams leave, so that a long line delays no timer. */
export function dueWakeups(
  { database, table }: Table,
  { now, limit, partitions, withTriggers }: DueQuery,
): DueStream[] {
  const only = withTriggers ? '' : `AND stream NOT GLOB 'definition-*' AND stream NOT GLOB 'firing-*'`;
  const select = database.prepare<[number, string, number, number], DueStream>(`
    SELECT stream, seq, queued FROM ${table}
    WHERE queued = ? AND ${IN_PARTITIONS} AND wake_at <= ? ${only} ORDER BY wake_at LIMIT +?`);
  const parts = JSON.stringify(partitions);
  const urgent = select.all(0, parts, now, limit);
  return [...urgent, ...select.all(1, parts, now, limit - urgent.length)];
}
