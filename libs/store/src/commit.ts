import type { Connection } from './connection.ts';

/** Tuples cross to another thread faster than objects do. */
export type Row = readonly [id: string, type: string, json: string];
/** With `begins`, a new stream counts as being at `expected`. */
export type Append = readonly [stream: string, expected: number, rows: readonly Row[], begins?: true];
export type AppendResult = 'appended' | 'conflict';

/** Gives a function that judges a group of appends in order and commits them in one transaction. */
export function prepareCommit(connection: Connection): (group: readonly Append[]) => AppendResult[] {
  // Asked inside every transaction, never cached: another process may have appended since the last.
  const findStream = connection.prepare<[string], { id: number; revision: number }>(
    'SELECT id, (SELECT max(revision) FROM records WHERE stream = streams.id) AS revision FROM streams WHERE name = ?',
  );
  const findRecord = connection.prepare<[number, number, string]>(
    `SELECT 1 FROM records WHERE stream = ? AND revision = ? AND id = unhex(?, '-')`,
  );
  const insertStream = connection.prepare<[string]>('INSERT INTO streams (name) VALUES (?)');
  const insertRecord = connection.prepare<[number | bigint, number, string, string, string]>(
    `INSERT INTO records (stream, revision, id, type, json) VALUES (?, ?, unhex(?, '-'), ?, ?)`,
  );

  function apply([name, expected, rows, begins]: Append): AppendResult {
    const stream = findStream.get(name);
    if ((stream?.revision ?? (begins ? expected : -1)) !== expected) {
      const resent =
        stream !== undefined &&
        rows.every(([id], index) => findRecord.get(stream.id, expected + 1 + index, id) !== undefined);
      return resent ? 'appended' : 'conflict';
    }
    const streamId = stream?.id ?? insertStream.run(name).lastInsertRowid;
    for (const [index, [id, type, json]] of rows.entries()) {
      insertRecord.run(streamId, expected + 1 + index, id, type, json);
    }
    return 'appended';
  }

  const transaction = connection.transaction((group: readonly Append[]) => group.map(apply));
  return (group) => (group.length === 0 ? [] : transaction.immediate(group));
}
