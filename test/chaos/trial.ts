// One trial: the load, the faults, rest, and the checks. `run.mjs` starts it.
import { cpSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { BELAY, createProject, ROOT, until } from '../support/belay.ts';
import { startCluster } from './cluster.ts';
import { judge } from './judge.ts';
import { startPerson } from './person.ts';
import { planTrial } from './plan.ts';
import { describeFault, describeTrial, describeViolations } from './report.ts';
import { startShop } from './shop.ts';
import { whileFull, whileLocked } from './storage.ts';
import { readStored } from './stored.ts';
import { createWorkload } from './workload.ts';

const STALL_MS = 120_000;
const WAIT_FOR_A_WRITE_MS = 1000;
const LOOK_AGAIN_MS = 500;
const quiet = { debug() {}, info() {}, warn() {}, error() {} };

const { runs, kills, seed, disk } = JSON.parse(process.argv[2]);
const { BelayNats } = await import(join(dirname(BELAY), 'nats.js'));
const plan = planTrial({ runs, kills, seed });
const dataDir = join(disk.folder, 'data');
const [store, ...projections] = ['events.db', 'projections.db', 'wakeups.db'].map((name) =>
  join(dataDir, name),
);

const shop = await startShop();
const workload = await createWorkload(plan, shop.tools);
const project = createProject(workload.files, { BELAY_DATA: dataDir });
const cluster = await startCluster(project);
const producer = new BelayNats({ url: cluster.natsUrl, logger: quiet });
const struck = [];
const began = Date.now();
const seconds = () => Math.round((Date.now() - began) / 1000);

/** SQLite may find room inside its files, so a full disk lasts until a ledger has complained of it. */
function untilNoticed(leastMs: number) {
  const complaints = () => cluster.logs().split('disk is full').length;
  const before = complaints();
  const complained = () => complaints() > before;
  return Promise.all([sleep(leastMs), until(complained, 'a ledger to log that the disk is full')]);
}

const strikes = {
  kill: cluster.kill,
  pause: cluster.pause,
  lock: ({ file, ms }) => whileLocked(join(dataDir, file), () => sleep(ms)),
  fill: ({ ms, upTo }) =>
    whileFull(disk, [store, ...projections], () => {
      workload.allow(upTo);
      return untilNoticed(ms);
    }),
};

async function strikeInTurn() {
  for (const fault of plan.faults) {
    // Filling the disk takes a while, and runs must be left to meet it.
    const fills = fault.kind === 'fill' && disk.unfillable === undefined;
    workload.allow(fills ? fault.at : fault.upTo);
    await until(() => workload.begun() >= fault.at, `${fault.at} runs to begin`, STALL_MS);
    if (fault.kind === 'fill' && !fills) continue;
    if (fault.targets?.includes('tool-executor'))
      await until(shop.isWriting, 'a write', WAIT_FOR_A_WRITE_MS).catch(() => {});
    console.log(
      `${seconds()} s, ${workload.begun()} begun, ${workload.open()} open: ${describeFault(fault)}`,
    );
    await strikes[fault.kind](fault);
    struck.push(fault);
  }
}

async function isAtRest() {
  await sleep(LOOK_AGAIN_MS);
  if (workload.accepted.size < runs) return false;
  return [...readStored(store).endings.values()].every((ends) => ends.length > 0);
}

/** The small disk goes with this process, so what explains a failure is copied off it. */
function keepEvidence() {
  const folder = join(ROOT, '.cache', `chaos-${seed}`);
  rmSync(folder, { recursive: true, force: true });
  cpSync(dataDir, folder, { recursive: true });
  writeFileSync(join(folder, 'services.log'), cluster.logs());
  writeFileSync(join(folder, 'effects.json'), JSON.stringify(shop.effects));
  console.log(`The data folder, the services' logs and the shop's record are in ${folder}`);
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

const { endings, counts } = readStored(store);
const evidence = {
  accepted: workload.accepted,
  endings,
  effects: shop.effects,
  limit: plan.limit,
  verification: await project.belay(['verify']),
  crashes: cluster.crashes(),
  kills: cluster.killed.length,
  wanted: { runs, kills },
};
violations.push(...judge(evidence));
await project.close();

console.log(describeTrial({ evidence, struck, counts, disk, seconds: seconds() }));
console.log(describeViolations(violations, { seed, disk }));
if (violations.length > 0) keepEvidence();
// Requests to a gateway that is gone may still be waiting.
process.exit(violations.length > 0 ? 1 : 0);
