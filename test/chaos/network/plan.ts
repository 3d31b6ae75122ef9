// The faults of a trial on a network. Every trial has each kind, and more runs bring more rounds of the main ones.
import type { Random } from '../../simulation/random.ts';
import { PROCESSES } from '../cluster.ts';

export const NATS_HOSTS = ['nats-1', 'nats-2', 'nats-3'];
const LEDGERS = Object.keys(PROCESSES).filter((name) => PROCESSES[name].service === 'ledger');

/** So 10,000 runs have three rounds, which cut off each ledger and each NATS node. */
const RUNS_IN_A_ROUND = 4000;
/** Longer than a ledger waits for PostgreSQL. */
const PAST_THE_DEADLINE_MS = 12_000;
/** Longer than the deadline of a write. */
const PAST_A_WRITE_MS = 7000;
/** Longer than a client waits for a silent NATS node. */
const PAST_THE_PINGS_MS = 18_000;

/** Gives each of `items` in turn, from any first one. */
function rotation(random: Random, items: string[]) {
  const first = random.between(0, items.length - 1);
  return (turn: number) => items[(first + turn) % items.length];
}

export function planNetworkFaults(random: Random, { runs, kills }) {
  const [ledger, node, victim] = [LEDGERS, NATS_HOSTS, [...Object.keys(PROCESSES), ...NATS_HOSTS]].map(
    (items) => rotation(random, items),
  );
  const fault = (kind: string, target: string, ms: number) => ({ kind, targets: [target], ms });
  const rounds = Array.from({ length: Math.ceil(runs / RUNS_IN_A_ROUND) }, (_, round) => {
    const cutMs = () => (round === 0 ? PAST_THE_PINGS_MS : random.between(3000, 8000));
    return [
      fault('cut ledger', ledger(round), cutMs()),
      fault('cut NATS', node(round), cutMs()),
      fault('kill PostgreSQL', 'primary', random.between(0, 1000)),
      fault(round % 3 === 0 ? 'failover in a cut' : 'failover', 'primary', random.between(500, 2000)),
    ];
  });
  return [
    ...rounds.flat(),
    ...(rounds.length === 1 ? [fault('failover', 'primary', random.between(500, 2000))] : []),
    fault('cut primary', 'primary', PAST_THE_DEADLINE_MS),
    fault('cut standby', 'standby', PAST_THE_DEADLINE_MS),
    fault('cut ledger from store', random.pick(LEDGERS), PAST_THE_DEADLINE_MS),
    fault('cut NATS from peers', random.pick(NATS_HOSTS), PAST_THE_PINGS_MS),
    fault('cut executor', 'tool-executor', PAST_A_WRITE_MS),
    ...Array.from({ length: kills }, (_, turn) => fault('kill', victim(turn), random.between(0, 300))),
  ];
}
