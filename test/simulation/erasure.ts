// Runs that are erased at any moment of their lives. The history keeps their events, so every other checker judges them too.
import { RefusedError } from '@belay/contracts';
import type { History } from './history.ts';
import { later } from './later.ts';
import { queuesBehindOne, waitsForPerson } from './liveness.ts';
import { hasHaltedFiring } from './triggers.ts';
import type { Stage } from './workload.ts';

const actor = { name: 'operator', keyId: 'admin' };

export function askForErasures(stage: Stage): void {
  const { world, history, cluster } = stage;
  const { random } = world;
  for (const erasureId of ['first', 'second', 'third']) {
    const erase = async (): Promise<void> => {
      if (history.runs.size === 0) return;
      const request = { runId: random.pick([...history.runs.keys()]) };
      await cluster.client.ask('erase', { erasureId, request, actor }, { patienceMs: Infinity });
    };
    later(stage, random.between(500, 12_000), erase);
  }
}

/** What a person is told who asks about an erased run, or sends its signal again. */
export function isAboutErased(surprise: string): boolean {
  return surprise.startsWith(RefusedError.name) && surprise.includes(' was erased');
}

export function originsOf(history: History, runId: string): string[] {
  const { parent, resultOf, undoOf, retryOf } = history.startOf(runId);
  return [parent?.runId, resultOf?.runId, undoOf, retryOf].filter((it) => it !== undefined);
}

export function isUnderLegalHold(history: History, runId: string): boolean {
  return (
    history.legalHolds.some(({ runs, lost }) => lost === undefined && runs.includes(runId)) ||
    originsOf(history, runId).some((it) => isUnderLegalHold(history, it))
  );
}

/** An erasure ends, or names a run that has a question for a person. */
export function* erasuresEnd({ history, cluster }: Stage): Iterable<string> {
  const needsPerson = (runId: string): boolean =>
    history.pendingApprovals(runId).length > 0 ||
    waitsForPerson(history, runId) ||
    queuesBehindOne(history, runId) ||
    hasHaltedFiring(history, runId) ||
    isUnderLegalHold(history, runId);
  for (const [stream, events] of history.erasures) {
    if (events.at(-1)!.type !== 'erasure_ended') {
      const named = events.findLast((it) => it.type === 'erasure_waiting')?.waiting ?? [];
      if (!named.some(({ runId }) => needsPerson(runId)))
        yield `${stream} neither ends nor waits for a person.`;
      continue;
    }
    for (const runId of events.flatMap((it) => ('runIds' in it ? it.runIds : [])))
      if (cluster.eventsKept(`run-${runId}`).join() !== 'run_erased')
        yield `${stream} ended, and left run ${runId}.`;
  }
  for (const runId of history.runs.keys()) {
    const origin = originsOf(history, runId).find((it) => history.erased.has(it));
    if (origin && !history.cameUnderErasure(runId))
      yield `Run ${runId} outlasts ${origin}, which it came from.`;
  }
}

/** Nothing is erased while its effect is unknown, or before its undo has had its say. */
export function* erasuresLoseNothing({ history }: Stage): Iterable<string> {
  for (const runId of history.erased.keys()) {
    if (history.endOf(runId) === undefined) yield `Run ${runId} was erased while it was open.`;
    for (const approvalId of history.pendingApprovals(runId))
      yield `Run ${runId} was erased before ${approvalId} was settled.`;
    const [{ undoOf }, outcome = ''] = [history.startOf(runId), history.endOf(runId)?.outcome];
    if (undoOf && (outcome.includes('for an erasure') || outcome.includes(`${undoOf} was erased`)))
      yield `An erasure cut the undo ${runId} short.`;
  }
}
