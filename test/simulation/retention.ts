// Runs that expire moments after their end, and legal holds that race with that and with erasures.
import { isGone } from '@belay/contracts';
import { stillPending } from './background.ts';
import { RETAIN_MS } from './definitions.ts';
import { isUnderLegalHold, originsOf } from './erasure.ts';
import type { History } from './history.ts';
import { isOver } from './liveness.ts';
import type { Stage } from './workload.ts';
import { MOST_SKEW_MS } from './world.ts';

const actor = { name: 'operator', keyId: 'admin' };
const PATIENT = { patienceMs: Infinity };

export function askForLegalHolds({ world, history, cluster: { client } }: Stage): void {
  const { random } = world;
  async function hold(legalHoldId: string): Promise<void> {
    await world.sleep(random.between(500, 12_000));
    if (history.runs.size === 0) return;
    const request = { runId: random.pick([...history.runs.keys()]) };
    const { runs } = await client.ask('place_legal_hold', { legalHoldId, request, actor }, PATIENT);
    const promised: History['legalHolds'][number] = { runs };
    history.legalHolds.push(promised);
    if (random.chance(0.3)) return;
    await world.sleep(random.between(0, 15_000));
    promised.lost = runs.filter((it) => history.erased.has(it));
    await client.ask('release_legal_hold', { legalHoldId, actor }, PATIENT);
  }
  for (const legalHoldId of ['first', 'second', 'third']) {
    world.unfinished++;
    void hold(legalHoldId)
      .catch((error: unknown) => isGone(error) || history.surprises.push(String(error)))
      .finally(() => world.unfinished--);
  }
}

/** No run goes before its time, or under a legal hold. */
export function* retentionLosesNothing({ history }: Stage): Iterable<string> {
  for (const { runs, lost = runs.filter((it) => history.erased.has(it)) } of history.legalHolds)
    for (const runId of lost) yield `Run ${runId} was erased under a legal hold.`;
  for (const [asked] of history.erasures.values()) {
    if (asked?.type !== 'erasure_requested' || !asked.expired) continue;
    for (const runId of asked.runIds.filter((it) => history.startOf(it).definition === 'shop')) {
      const end = history.endOf(runId) ?? asked;
      const trueAge = history.decided.get(asked.hash)!.at - history.decided.get(end.hash)!.at;
      // A clock may step between the two events, and then only the true age means anything.
      const age = Math.max(Date.parse(asked.at) - Date.parse(end.at), trueAge);
      if (age < RETAIN_MS - 2 * MOST_SKEW_MS) yield `Run ${runId} expired ${age} ms after its end.`;
    }
  }
}

function followsOpenTurn(history: History, runId: string): boolean {
  const { thread } = history.startOf(runId);
  const [turn] = history.all(runId, 'turn_started');
  const others = turn
    ? (turn.pending ?? []).map((it) => it.runId)
    : [...history.runs.keys()].filter((it) => thread !== null && history.startOf(it).thread === thread);
  return others.some((it) => !isOver(history, it) || stillPending(history, it).length > 0);
}

/** Every run goes in the end, unless something that the docs name keeps it. */
export function* runsExpire({ history, shape }: Stage): Iterable<string> {
  const isHalted = [...history.stops].some(([id, { lifted }]) => id.startsWith('halt_') && !lifted);
  if (!shape.retains || isHalted) return;
  const all = [...history.runs.keys()];
  for (const runId of all.filter((it) => history.startOf(it).definition === 'shop')) {
    const family = new Set([runId]);
    for (const member of family)
      for (const it of all) if (originsOf(history, it).includes(member)) family.add(it);
    const isKept = (it: string): boolean =>
      !isOver(history, it) ||
      history.pendingApprovals(it).length > 0 ||
      isUnderLegalHold(history, it) ||
      followsOpenTurn(history, it);
    if (!history.erased.has(runId) && ![...family].some(isKept)) yield `Run ${runId} never expired.`;
  }
}
