// What the log holds after a trial, read with plain SQL so that no fold or projection of Belay's is trusted.
import type { Ending } from './judge.ts';

export interface Store {
  /** The name of the table of events. */
  readonly records: string;
  sql(text: string): Promise<Record<string, unknown>[]>;
}

export async function readStored({ records, sql }: Store) {
  const rows = await sql(
    `SELECT json FROM ${records} WHERE type IN ('run_started', 'run_ended') ORDER BY position`,
  );
  const endings = new Map<string, Ending[]>();
  for (const { json } of rows) {
    const { type, runId, status, outcome } = JSON.parse(json);
    if (type === 'run_started') endings.set(runId, []);
    else endings.get(runId)?.push({ status, outcome });
  }
  const counts = await sql(`SELECT type, count(*) AS count FROM ${records} GROUP BY type`);
  return { endings, counts: Object.fromEntries(counts.map(({ type, count }) => [type, Number(count)])) };
}
