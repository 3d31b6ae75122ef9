// The site of a trial on a network: each service, three NATS nodes and two PostgreSQL servers, on a host apiece.
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../../support/belay.ts';
import { natsVersion, startNatsCluster } from '../../support/nats.ts';
import { PROCESSES } from '../cluster.ts';
import { DATABASE_HOSTS, startDatabase } from './database.ts';
import { createHosts, ROUTER } from './hosts.ts';
import { NATS_HOSTS, planNetworkFaults } from './plan.ts';

const EVERYONE = [...Object.keys(PROCESSES), ...NATS_HOSTS, ...DATABASE_HOSTS];

function strikesOn({ whileCut }, database) {
  const cutFrom =
    (others) =>
    ({ targets: [target], ms }) =>
      whileCut(database.hostOf[target] ?? target, others, () => sleep(ms));
  const lastPosition = async () => (await database.sql('SELECT max(position) FROM belay.records'))[0].max;

  async function failOver() {
    await database.failOver();
    const promotedAt = await lastPosition();
    const hasGrown = () => sleep(200).then(async () => (await lastPosition()) !== promotedAt);
    await until(hasGrown, 'a ledger to append to the new primary');
  }

  return {
    'cut ledger': cutFrom(EVERYONE),
    'cut NATS': cutFrom(EVERYONE),
    'cut primary': cutFrom(EVERYONE),
    'cut standby': cutFrom(EVERYONE),
    'cut executor': cutFrom(EVERYONE),
    'cut ledger from store': cutFrom(DATABASE_HOSTS),
    'cut NATS from peers': cutFrom(NATS_HOSTS),

    async 'kill PostgreSQL'({ ms }) {
      await database.kill();
      await sleep(ms);
      await database.restart();
    },

    async failover({ ms }) {
      await database.kill();
      await sleep(ms);
      await failOver();
      await database.replaceStandby();
    },

    /** No ledger hears the old primary die: its connections only stay silent. */
    async 'failover in a cut'({ ms }) {
      await whileCut(database.hostOf.primary, EVERYONE, () => sleep(ms).then(failOver));
      await database.replaceStandby();
    },
  };
}

export async function startNetwork() {
  const hosts = await createHosts(EVERYONE);
  const { places } = hosts;
  const [database, nodes] = await Promise.all([
    startDatabase(places),
    startNatsCluster(
      '',
      NATS_HOSTS.map((name) => places[name]),
    ).then(Object.values),
  ]);
  const [{ server_version: version }] = await database.sql('SHOW server_version');

  return {
    servers: `NATS ${await natsVersion()} on three nodes, PostgreSQL ${version.split(' ')[0]} with a standby`,
    host: ROUTER,
    nats: Object.fromEntries(NATS_HOSTS.map((name, index) => [name, nodes[index]])),
    natsUrl: nodes.map(({ url }) => url).join(','),
    placeOf: (name) => ({
      launcher: places[name].launcher,
      environment: {
        BELAY_HOST: places[name].host,
        BELAY_DATA: name,
        BELAY_NAMING_KEY_FILE: 'naming.key',
        BELAY_STORE_URL: database.url,
        BELAY_NATS_REPLICAS: '3',
      },
    }),
    store: { records: 'belay.records', sql: database.sql },
    copyStoreTo: database.dumpTo,
    planFaults: planNetworkFaults,
    untried: {},
    strikesOn: () => strikesOn(hosts, database),
  };
}
