// What each store costs Belay, and whether the lists keep up on it. KurrentDB is played by the tests' double.
import { join } from 'node:path';
import { startBelay } from './belay.mjs';
import { drive } from './driver.mjs';
import { compare } from './engines.mjs';
import { withPostgres } from './postgres.mjs';
import { ROOT, startNode, using } from './processes.mjs';

const PAGE = 200;

async function withDouble(use) {
  const program = join(ROOT, 'test', 'support', 'kurrent-double', 'serve.ts');
  const double = await startNode([join(ROOT, 'node_modules', '.bin', 'jiti'), program]);
  return use(double).finally(() => double.stop());
}

const startOn = (world, { url }) => startBelay(world, { variables: { BELAY_STORE_URL: url } });

export async function cpuOnDouble(bench) {
  const [double, sqlite] = await withDouble(async (server) =>
    using(await startOn(bench.world, server), async (onDouble) =>
      using(await startBelay(bench.world), (onSqlite) =>
        compare(bench, { 'Belay on the KurrentDB double': onDouble, Belay: onSqlite }),
      ),
    ),
  );
  const from = { doubleMs: double.cpuMsPerRun, sqliteMs: sqlite.cpuMsPerRun };
  return [
    {
      name: 'CPU for a run, KurrentDB double / SQLite',
      value: from.doubleMs / from.sqliteMs,
      atMost: 3,
      from,
    },
  ];
}

/** Asks for the list while the load goes on, and only once, since a query makes the lists catch up. */
async function listUnderLoad({ world, size }, belay) {
  const ended = [];
  let list;
  const startedAt = performance.now();
  async function run(intent) {
    ended.push((await belay.run(intent)).runId);
    if (performance.now() - startedAt >= size.loadSeconds * 1000) list ??= readList(belay, new Set(ended));
  }
  const load = await drive({ ...belay, run }, world, {
    clients: size.clients,
    seconds: size.loadSeconds + 1,
  });
  return { ...(await list), runsPerSecond: (1000 * load.runs) / load.elapsedMs };
}

/** The first page has the newest runs, which are those that a stale list would lack. */
async function readList(belay, missing) {
  const [runs, askedAt] = [missing.size, performance.now()];
  const path = `/api/agent-runs?status=completed&limit=${PAGE}`;
  let page = await belay.get(path);
  const seconds = (performance.now() - askedAt) / 1000;
  for (;;) {
    for (const { runId } of page.runs) missing.delete(runId);
    if (!page.nextCursor) return { seconds, runs, missing: missing.size };
    page = await belay.get(`${path}&cursor=${encodeURIComponent(page.nextCursor)}`);
  }
}

const listsOn = (store, withServer) => async (bench) => {
  const { seconds, missing, ...from } = await withServer(async (server) =>
    using(await startOn(bench.world, server), (belay) => listUnderLoad(bench, belay)),
  );
  return [
    {
      name: `List after ${bench.size.loadSeconds} s of load on ${store}, s`,
      value: seconds,
      atMost: 1,
      from,
    },
    { name: `Ended runs missing from it on ${store}`, value: missing, atMost: 0 },
  ];
};

export const listsOnSqlite = listsOn('SQLite', (use) => use({}));
export const listsOnDouble = listsOn('the KurrentDB double', withDouble);
export const listsOnPostgres = listsOn('PostgreSQL', withPostgres);
