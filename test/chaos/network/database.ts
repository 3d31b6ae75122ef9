// A PostgreSQL primary and its synchronous standby, on two hosts that swap parts at each failover.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { postgresProgram, startPostgres, urlOfAll } from '../../support/postgres.ts';

export const DATABASE_HOSTS = ['postgres-1', 'postgres-2'];

/** A killed server leaves its shared memory behind, and only this sort goes with the trial's namespaces. */
const CONFIG = 'dynamic_shared_memory_type = sysv';

export async function startDatabase(places) {
  const optionsOf = (name) => ({ ...places[name], port: 5432, config: CONFIG });
  const hostOf = { primary: DATABASE_HOSTS[0], standby: DATABASE_HOSTS[1] };
  let primary = await startPostgres(optionsOf(hostOf.primary));
  let standby = await primary.startStandby(optionsOf(hostOf.standby));

  return {
    /** Names both servers, as an operator would, and never changes. */
    url: urlOfAll(primary, standby),
    hostOf,
    sql: (text) => primary.sql(text),
    kill: () => primary.kill(),
    restart: () => primary.restart(),

    /** Fences the primary by killing it, and only then promotes the standby. */
    async failOver() {
      await primary.kill();
      await standby.promote();
      [primary, standby] = [standby, primary];
      [hostOf.primary, hostOf.standby] = [hostOf.standby, hostOf.primary];
    },

    /** The old primary may hold commits that the new one never got, so its data is thrown away. */
    async replaceStandby() {
      await standby.stop();
      standby = await primary.startStandby(optionsOf(hostOf.standby));
    },

    dumpTo(folder: string) {
      const args = ['--format=custom', '--schema=belay', `--file=${join(folder, 'belay.dump')}`, primary.url];
      execFileSync(postgresProgram('pg_dump'), args);
    },
  };
}
