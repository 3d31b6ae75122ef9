import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { reservePort } from './ports.ts';
import {
  end,
  findProgram,
  launch,
  POSTGRES_PASSWORD,
  POSTGRES_USER,
  serverFolder,
  type TestPostgres,
} from './postgres.ts';

/** Starts a real PgBouncer in transaction mode. It has fewer sessions than Belay has connections, so they are shared. */
export async function startPgBouncer(postgres: TestPostgres) {
  const [folder, port] = await Promise.all([serverFolder(), reservePort()]);
  const [users, config] = [join(folder, 'users'), join(folder, 'pgbouncer.ini')];
  await writeFile(users, `"${POSTGRES_USER}" "${POSTGRES_PASSWORD}"\n`, { mode: 0o644 });
  const lines = [
    '[databases]',
    `postgres = host=${postgres.host} port=${postgres.port}`,
    '[pgbouncer]',
    'listen_addr = 127.0.0.1',
    `listen_port = ${port}`,
    'unix_socket_dir =',
    'auth_type = scram-sha-256',
    `auth_file = ${users}`,
    'pool_mode = transaction',
    'default_pool_size = 3',
    'server_round_robin = 1',
    // Whatever a client left in a session is gone after each transaction.
    'server_reset_query_always = 1',
  ];
  await writeFile(config, `${lines.join('\n')}\n`, { mode: 0o644 });
  const server = await launch([findProgram('pgbouncer') ?? 'pgbouncer', config], /process up/);
  return {
    freshUrl: () => postgres.freshUrl().replace(`@${postgres.host}:${postgres.port}/`, `@127.0.0.1:${port}/`),
    async stop() {
      await end(server, 'SIGKILL');
      await rm(folder, { recursive: true, force: true });
    },
  };
}
