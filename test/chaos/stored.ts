// What the log holds after a trial, read with plain SQL so that no fold or projection of Belay's is trusted.
import Database from 'better-sqlite3';
import type { Ending } from './judge.ts';

export function readStored(file: string) {
  const database = new Database(file, { fileMustExist: true });
  try {
    const jsonOf = database.prepare('SELECT json FROM records WHERE type = ? ORDER BY position').pluck();
    const eventsOf = (type) => jsonOf.all(type).map((json) => JSON.parse(json));
    const endings = new Map<string, Ending[]>(eventsOf('run_started').map(({ runId }) => [runId, []]));
    for (const { runId, status, outcome } of eventsOf('run_ended'))
      endings.get(runId)?.push({ status, outcome });
    const counts = database.prepare('SELECT type, count(*) FROM records GROUP BY type').raw().all();
    return { endings, counts: Object.fromEntries(counts) };
  } finally {
    database.close();
  }
}
