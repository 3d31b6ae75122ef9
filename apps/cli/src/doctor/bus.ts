import { examineNats, type NatsReport } from '@belay/bus';
import { attempt } from './attempt.ts';
import { fault, ok, skipped, type Checked, type Finding, type Setup } from './finding.ts';

const ADVICE =
  'See that NATS is up, with JetStream, and check BELAY_NATS_URL and any credentials or certificates that go with it.';

export function checkBus(setup: Setup): Promise<Checked<NatsReport>> {
  const { settings, services } = setup;
  const { natsUrl: url, natsFiles: files } = settings;
  return attempt(setup, { subject: 'NATS', advice: ADVICE }, async () => {
    if (url === undefined)
      return {
        findings: [skipped('BELAY_NATS_URL is not set, so the services share one process and its bus.')],
      };
    const report = await examineNats({ url, files, services });
    return { findings: [judgeServer(report, setup), ...judgePermissions(report, setup)], facts: report };
  });
}

function judgeServer(
  { where, version, clustered }: NatsReport,
  { settings: { replicas = 1 } }: Setup,
): Finding {
  if (clustered || replicas === 1) return ok(`${where} answers, and is version ${version}.`);
  const advice = 'Unset BELAY_NATS_REPLICAS, or run a cluster of at least that many servers.';
  return fault(`${where} is a single server, which cannot keep ${replicas} replicas.`, advice);
}

function judgePermissions({ refused }: NatsReport, { services }: Setup): Finding[] {
  const names = services.join(', ');
  const advice =
    'Allow that in the configuration of NATS. If this user is meant for fewer services, name them, as in `belay doctor planner`.';
  const faults = Object.entries(refused)
    .filter(([, subjects]) => subjects.length > 0)
    .map(([operation, subjects]) =>
      fault(`To run ${names}, this user also needs to ${operation} to ${subjects.join(', ')}`, advice),
    );
  return faults.length > 0 ? faults : [ok(`This user has the permissions to run ${names}.`)];
}

/** A bus serves one store, and a ledger with another does not start. */
export function checkPairing(
  report: NatsReport | undefined,
  store: { storeId?: string } | undefined,
): Finding[] {
  if (report?.storeId === undefined || store === undefined || report.storeId === store.storeId) return [];
  const own = store.storeId === undefined ? 'an empty one' : `the store ${store.storeId}`;
  const advice =
    "Point BELAY_STORE_URL or BELAY_DATA at the cluster's store. If that is gone for good, stop its ledgers and run " +
    '`nats stream rm BELAY_STORE`.';
  return [fault(`${report.where} serves the store ${report.storeId}, but this ledger has ${own}.`, advice)];
}
