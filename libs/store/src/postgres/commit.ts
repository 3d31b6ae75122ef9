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
    `CALL ${schema}.append($1, $2, $3, $4, $5, $6, $7, $8, NULL)`,
    [
      group.map(([stream]) => stream),
      group.map(([, expected]) => expected),
      group.map(([, , , begins]) => begins === true),
      group.map(([, , each]) => each.length),
      rows.map(([id]) => id),
      rows.map(([, type]) => type),
      rows.map(([, , json]) => json),
      connection.server.address.options.deadline,
    ],
  );
  return group.map((_, index) => (appended[index] ? 'appended' : 'conflict'));
}

/** One statement, and so all or nothing. It needs no turn, since it leaves every stream's last record. */
export async function truncate(
  connection: Connection,
  schema: string,
  stream: string,
  before: number,
): Promise<void> {
  await connection.query(
    `WITH cut AS (
       UPDATE ${schema}.streams SET start = $2
       WHERE name = $1 AND start < $2 AND EXISTS (SELECT FROM ${schema}.records WHERE stream = streams.id AND revision = $2)
       RETURNING id
     ) DELETE FROM ${schema}.records WHERE stream = (SELECT id FROM cut) AND revision < $2`,
    [stream, before],
  );
}
