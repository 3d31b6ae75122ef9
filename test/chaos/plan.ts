// All that a seed decides: what each run asks for, the budget, and the faults in their order.
import { Random } from '../simulation/random.ts';
import { PROCESSES } from './cluster.ts';

const TARGETS = [...Object.keys(PROCESSES), 'nats'];
/** Of all that the runs ask for, so that the budget runs out while faults still strike. */
const BUDGET_SHARE = 0.7;
/** Longer than a write's deadline, and than SQLite waits for a lock. */
const LONG_MS = 7000;
/** Longer than all three tries of an append, so that the ledger must refuse it. */
const STORE_LOCK_MS = 17_000;

function shuffled(random: Random, items) {
  const ranked = items.map((item) => ({ item, rank: random.fraction() }));
  return ranked.toSorted((a, b) => a.rank - b.rank).map(({ item }) => item);
}

/** `count` things for each target in turn, so that none is left out by chance. */
function inTurn(count: number, make: (target: string, round: number) => object) {
  return Array.from({ length: count }, (_, n) =>
    make(TARGETS[n % TARGETS.length], Math.floor(n / TARGETS.length)),
  );
}

function planCalls(random: Random, id: string) {
  return Array.from({ length: random.chance(0.3) ? 2 : 1 }, (_, step) => {
    const name = random.pick(['pay', 'refund', 'credit', 'ship']);
    return { name, args: { id, step, amount: name === 'ship' ? 0 : random.between(1, 5) } };
  });
}

export function planMachineFaults(random: Random, { kills }) {
  const killings = inTurn(kills, (target, round) => ({
    kind: 'kill',
    targets: [...new Set([target, random.chance(0.15) ? random.pick(TARGETS) : target])],
    wipe: target === 'nats' && round % 2 === 0,
    ms: random.between(0, 300),
  }));
  const pauses = inTurn(Math.max(TARGETS.length, Math.ceil(kills / 4)), (target, round) => ({
    kind: 'pause',
    targets: [target],
    ms: round === 0 ? LONG_MS : random.between(100, 2500),
  }));
  const onDisk = Array.from({ length: Math.max(1, Math.ceil(kills / 100)) }, () => [
    { kind: 'lock', file: 'events.db', ms: STORE_LOCK_MS },
    { kind: 'lock', file: 'projections.db', ms: LONG_MS },
    { kind: 'lock', file: 'wakeups.db', ms: LONG_MS },
    { kind: 'fill', ms: random.between(500, 2000) },
    { kind: 'fill', ms: LONG_MS },
  ]);
  return [...killings, ...pauses, ...onDisk.flat()];
}

/** Each fault has an equal share of the runs, which ends at `upTo`, and strikes once `at` runs have begun. */
export function planTrial({ runs, kills, seed }, planFaults) {
  const random = new Random(seed);
  const ids = Array.from({ length: runs }, (_, n) => `chaos-${n}`);
  const calls = new Map(ids.map((id) => [id, planCalls(random, id)]));
  const asked = [...calls.values()].flat().reduce((sum, { args }) => sum + args.amount, 0);
  const faults = shuffled(random, planFaults(random, { runs, kills })).map((fault, n, all) => ({
    ...fault,
    at: Math.floor(((n + 0.2 + 0.5 * random.fraction()) * runs) / all.length),
    upTo: Math.ceil(((n + 1) * runs) / all.length),
  }));
  return { calls, limit: Math.floor(asked * BUDGET_SHARE), faults };
}
