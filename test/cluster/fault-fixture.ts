// Ways to see, and to choose, the moment at which a fault lands.
import { eventsOf, until } from '../support/belay.ts';

export const FAULT_TIMEOUT = { timeout: 180_000 };

export const freeze = ({ child }) => child.kill('SIGSTOP');
export const thaw = ({ child }) => child.kill('SIGCONT');

/** How much work of a kind is queued, and how much is in a worker's hands. */
export async function workOn({ manager }, kind, pool = 'default') {
  const work = { queued: 0, inHand: 0 };
  const consumers = await manager.consumers
    .list('BELAY_WORK')
    .next()
    .catch(() => []);
  for (const { name, num_pending, num_ack_pending } of consumers) {
    if (!`${name}~`.startsWith(`${kind}~${pool}~`)) continue;
    work.queued += num_pending;
    work.inHand += num_ack_pending;
  }
  return work;
}

/** The bodies of the messages on a subject, from now until `stop`. */
export async function overhear({ connection }, subject) {
  const heard = [];
  const subscription = connection.subscribe(subject, {
    callback: (_, message) => void heard.push(message.json()),
  });
  await connection.flush();
  return { heard, stop: () => subscription.unsubscribe() };
}

/** The answer of `/readyz`, once it has this status. */
export async function readiness(process, wanted) {
  let last;
  const matches = async () => (last = await process.request('GET', '/readyz')).status === wanted;
  await until(matches).catch((cause) => {
    throw new Error(`/readyz never gave ${wanted}, and last said ${JSON.stringify(last?.body)}`, { cause });
  });
  return last.body;
}

/** Judges the load, and gives the trajectories of `ids`. A run can be at work before its producer has heard so. */
export async function judged(load, belay, ids = []) {
  await until(() => ids.every((id) => load.accepted.has(id)), `${ids} to be accepted`);
  await readiness(belay, 200);
  const runs = await load.judge(belay);
  return ids.map((id) => runs.get(id));
}

export const has = (type) => (run) => eventsOf(run, type).length > 0;

/** Waits until the load has had `count` more intents accepted. */
export function flowing(load, count = 5) {
  const wanted = load.accepted.size + count;
  return until(() => load.accepted.size >= wanted, `${count} more runs`);
}

/** Waits until the bus holds an outcome of every accepted run. */
export function everyOutcome(load, client) {
  return until(async () => {
    const filter = { subjects_filter: 'belay.outcomes.payer.*' };
    const info = await client.manager.streams.info('BELAY_OUTCOMES', filter).catch(() => undefined);
    return [...load.accepted.values()].every(
      (runId) => info?.state.subjects?.[`belay.outcomes.payer.${runId}`],
    );
  }, 'an outcome of every run');
}
