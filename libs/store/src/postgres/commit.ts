import type { Append, AppendResult } from '../commit.ts';
import type { Connection } from './connection.ts';

/** One round trip and one sync for the whole group. An empty group waits until all that can be read is durable. */
export async function commit(
  connection: Connection,
  schema: string,
  group: readonly Append[],
): Promise<AppendResult[]> {
  const rows = group.flatMap(([, , each]) => each);
  const [[appended] = [[]]] = await connection.query<[boolean[]]>(
    `CALL ${schema}.append($1, $2, $3, $4, $5, $6, $7, NULL)`,
    [
      group.map(([stream]) => stream),
      group.map(([, expected]) => expected),
      group.map(([, , each]) => each.length),
      rows.map(([id]) => id),
      rows.map(([, type]) => type),
      rows.map(([, , json]) => json),
      connection.server.address.options.deadline,
    ],
  );
  return group.map((_, index) => (appended[index] ? 'appended' : 'conflict'));
}
