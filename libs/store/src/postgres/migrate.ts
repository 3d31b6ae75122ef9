import type { Connection } from './connection.ts';
import { RefusalError } from './failures.ts';
import { LOCK_KEY } from './format.ts';

const LEAST_SERVER_VERSION = 13;

/** Refuses a server that would not keep Belay's events as they are. Gives the store's format, or 0 if there is none. */
export async function formatOn(connection: Connection, schema: string): Promise<number> {
  const [[release, encoding, exists] = []] = await connection.query<[number, string, boolean]>(
    `SELECT current_setting('server_version_num')::integer / 10000, current_setting('server_encoding'),
       to_regclass($1) IS NOT NULL`,
    [`${schema}.format`],
  );
  if (Number(release) < LEAST_SERVER_VERSION) {
    throw new RefusalError(
      `${connection.name} is version ${release}: Belay needs ${LEAST_SERVER_VERSION} or later.`,
    );
  }
  // SQL_ASCII converts nothing.
  if (encoding !== 'UTF8' && encoding !== 'SQL_ASCII') {
    throw new RefusalError(
      `The database on ${connection.name} has the encoding ${encoding}, which cannot hold all text: create one with ENCODING 'UTF8'.`,
    );
  }
  if (!exists) return 0;
  const [row] = await connection.query<[number]>(`SELECT version FROM ${schema}.format`);
  return row?.[0] ?? 0;
}

/**
 * Takes the steps that the store lacks, all or none. Ledgers that race take turns, and each sees what the one before did.
 * It is one message, so no lock is held while the server waits for this process.
 */
export async function migrate(
  connection: Connection,
  schema: string,
  steps: readonly string[],
): Promise<void> {
  const wanted = steps.map(
    (step, index) =>
      `IF reached = ${index} THEN ${step} UPDATE ${schema}.format SET version = ${index + 1} RETURNING version INTO reached; END IF;`,
  );
  await connection.query(`
    SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
    SET LOCAL lock_timeout = ${connection.server.address.options.deadline};
    SELECT pg_advisory_xact_lock(${LOCK_KEY});
    DO $migrate$
    DECLARE
      reached integer := 0;
      home oid := (SELECT oid FROM pg_namespace WHERE '"' || nspname || '"' = '${schema}');
    BEGIN
      -- IF NOT EXISTS would ask for the right to create schemas even of a user who has been given this one.
      IF home IS NULL THEN CREATE SCHEMA ${schema}; END IF;
      IF EXISTS (SELECT FROM pg_class WHERE relnamespace = home AND relname = 'format') THEN
        SELECT version INTO STRICT reached FROM ${schema}.format FOR UPDATE;
      END IF;
      ${wanted.join('\n')}
    END $migrate$`);
}
