// What PostgreSQL says of itself and of this user, for `belay doctor`. It only reads.
import type { ClockReading } from '@belay/contracts';
import { parseAddress } from './address.ts';

export interface PostgresReport {
  readonly name: string;
  readonly schema: string;
  readonly hasStore: boolean;
  /** Whether this user may append to the store or, if there is none, make it. */
  readonly mayWrite: boolean;
  readonly fsync: boolean;
  readonly clock: ClockReading;
}

const MAY_MAKE = `SELECT coalesce(
  (SELECT has_schema_privilege(oid, 'CREATE') FROM pg_namespace WHERE nspname = $1),
  has_database_privilege(current_database(), 'CREATE'))`;
const MAY_APPEND = `SELECT bool_and(has_table_privilege(format('%I.%I', $1::text, name), privilege))
  FROM (VALUES ('format', 'UPDATE'), ('streams', 'INSERT'), ('records', 'INSERT')) needed (name, privilege)`;

/** Throws a `UserError` if no primary can be used. */
export async function examinePostgres(url: string): Promise<PostgresReport> {
  const address = parseAddress(url);
  const { schema } = address.options;
  const [{ Link }, { formatOn }] = await Promise.all([import('./link.ts'), import('./migrate.ts')]);
  const link = new Link(address, async () => {});
  try {
    return await link.use(async (connection) => {
      const { name } = connection;
      const hasStore = (await formatOn(connection, `"${schema}"`)) > 0;
      const [[allowed] = []] = await connection.query<[boolean]>(hasStore ? MAY_APPEND : MAY_MAKE, [schema]);
      const askedAt = Date.now();
      const [[time, fsync, readOnly] = []] = await connection.query<[number, string, string]>(
        `SELECT extract(epoch FROM clock_timestamp())::float8 * 1000, current_setting('fsync'),
           current_setting('transaction_read_only')`,
      );
      const clock = { server: name, time: Number(time), askedAt, answeredAt: Date.now() };
      return {
        name,
        schema,
        hasStore,
        mayWrite: allowed === true && readOnly === 'off',
        fsync: fsync === 'on',
        clock,
      };
    });
  } finally {
    await link.close();
  }
}
