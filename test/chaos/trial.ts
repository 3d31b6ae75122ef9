// One trial: the load, the faults, rest, and the checks. `run.mjs` starts it.
// Its site, one machine or a network, gives the store, NATS, a place for each process, and faults of its own.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { BELAY, createProject, ROOT, until } from '../support/belay.ts';
import { startCluster } from './cluster.ts';
import { callName, judge } from './judge.ts';
import { startMachine } from './machine.ts';
import { startNetwork } from './network/site.ts';
import { startPerson } from './person.ts';
import { planTrial } from './plan.ts';
import { describeFault, describeTrial, describeViolations } from './report.ts';
import { startShop } from './shop.ts';
import { readStored } from './stored.ts';
import { createWorkload } from './workload.ts';

const STALL_MS = 120_000;
const WAIT_FOR_A_WRITE_MS = 1000;
const LOOK_AGAIN_MS = 500;
const quiet = { debug() {}, info() {}, warn() {}, error() {} };

const { runs, kills, seed, disk, network } = JSON.parse(process.argv[2]);
const { BelayNats } = await import(join(dirname(BELAY), 'nats.js'));
const site = await (network ? startNetwork() : startMachine(disk));
const plan = planTrial({ runs, kills, seed }, site.planFaults);
const faults = plan.faults.filter(({ kind }) => site.untried[kind] === undefined);

const shop = await startShop(site.host);
const workload = await createWorkload(plan, shop.tools, site.host);
const project = createProject(workload.files);
const cluster = await startCluster(project, site);
const producer = new BelayNats({ url: site.natsUrl, logger: quiet });
const strikes = { kill: cluster.kill, pause: cluster.pause, ...site.strikesOn({ cluster, workload }) };
const struck = [];
const began = Date.now();
const seconds = () => Math.round((Date.now() - began) / 1000);

async function strikeInTurn() {
  for (const fault of faults) {
    // Filling the disk takes a while, and runs must be left to meet it.
    workload.allow(fault.kind === 'fill' ? fault.at : fault.upTo);
    await until(() => workload.begun() >= fault.at, `${fault.at} runs to begin`, STALL_MS);
    if (fault.targets?.includes('tool-executor'))
      await until(shop.isWriting, 'a write', WAIT_FOR_A_WRITE_MS).catch(() => {});
    const inFlight = workload.inFlight();
    console.log(`${seconds()} s, ${workload.begun()} begun, ${inFlight} in flight: ${describeFault(fault)}`);
    await strikes[fault.kind](fault);
    struck.push({ ...fault, inFlight });
  }
  workload.allow(runs);
}

async function isAtRest() {
  await sleep(LOOK_AGAIN_MS);
  if (workload.accepted.size < runs) return false;
  return [...(await readStored(site.store)).endings.values()].every((ends) => ends.length > 0);
}

/** The store goes with this process, so what explains a failure is copied out. */
async function keepEvidence() {
  const folder = join(ROOT, '.cache', `chaos-${seed}`);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'services.log'), cluster.logs());
  writeFileSync(join(folder, 'effects.json'), JSON.stringify(shop.effects));
  await site.copyStoreTo(folder);
  console.log(`The store, the services' logs and the shop's record are in ${folder}`);
}

const violations: string[] = [];
const sendPersonHome = startPerson(cluster, shop);
workload.start(
  (intent) => cluster.gateway().submit(intent),
  (intent) => producer.submit(intent),
);
try {
  await strikeInTurn();
  await until(isAtRest, 'every run to end', STALL_MS);
} catch (error) {
  violations.push(`The trial was cut short: ${error.message}`);
}
sendPersonHome();
await cluster.stop();
await Promise.all([workload.close(), producer.close(), shop.close()]);

const { endings, counts } = await readStored(site.store);
const evidence = {
  accepted: workload.accepted,
  endings,
  effects: shop.effects,
  limit: plan.limit,
  amounts: new Map([...plan.calls.values()].flat().map(({ args }) => [callName(args), args.amount])),
  verification: await project.belay(['verify'], site.placeOf('ledger').environment),
  crashes: cluster.crashes(),
  kills: cluster.killed.length,
  struck,
  wanted: { runs, kills, kinds: [...new Set(faults.map(({ kind }) => kind))] },
};
violations.push(...judge(evidence));
await project.close();

console.log(describeTrial({ evidence, counts, site, seconds: seconds() }));
console.log(describeViolations(violations, { seed, site }));
if (violations.length > 0) await keepEvidence();
// Requests to a gateway that is gone may still be waiting.
process.exit(violations.length > 0 ? 1 : 0);
