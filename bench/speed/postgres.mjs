// Embedded Belay on PostgreSQL against DBOS. They share one server, with its default settings, and have a database each.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { createJiti } from 'jiti';
import { startBelay } from './belay.mjs';
import { compare, throughputRatio } from './engines.mjs';
import { startPeer } from './peers.mjs';
import { ROOT, using } from './processes.mjs';

/** Inside the checkout, for the reason that `scratchFolder` gives. */
export async function withPostgres(use) {
  const { startPostgres } = await createJiti(import.meta.url).import('../../test/support/postgres.ts');
  const parent = join(ROOT, '.cache');
  mkdirSync(parent, { recursive: true });
  const server = await startPostgres({ parent });
  return use(server).finally(() => server.stop());
}

const againstDbos =
  ({ peer, transport, poolSize, requirement }) =>
  (bench) =>
    withPostgres(async (server) => {
      await server.sql('CREATE DATABASE dbos');
      const forDbos = {
        DBOS_SYSTEM_DATABASE_URL: server.url.replace(/\/postgres\?.*/, '/dbos'),
        POOL_SIZE: poolSize,
      };
      const variables = { BELAY_STORE_URL: server.url };
      const results = await using(await startBelay(bench.world, { variables }), async (belay) =>
        using(await startPeer('dbos', bench.world, transport, forDbos), (dbos) =>
          compare(bench, { 'Belay on PostgreSQL': belay, [peer]: dbos }),
        ),
      );
      return [
        { name: `On PostgreSQL, throughput / ${peer}`, ...throughputRatio(results), ...requirement },
        { name: `On PostgreSQL, p50 latency / ${peer}`, value: results[0].p50Ms / results[1].p50Ms },
      ];
    });

export const onPostgres = againstDbos({ peer: 'DBOS', transport: 'fetch', requirement: { atLeast: 1.5 } });
export const tunedDbos = againstDbos({ peer: 'DBOS, tuned', transport: 'undici', poolSize: 32 });
