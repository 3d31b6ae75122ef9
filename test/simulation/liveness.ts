// What must come true once the faults have stopped.
import { isDeepStrictEqual } from 'node:util';
import { runStatus, SUBJECTS, type Summary } from '@belay/contracts';
import type { Ledger } from '@belay/ledger';
import { stillPending } from './background.ts';
import type { History } from './history.ts';
import { awaitsErasedSignal } from './signals.ts';
import { awaitedByUndo } from './undo.ts';
import { WINDOWS } from './windows.ts';
import type { Stage } from './workload.ts';

export function* runsComeToRest({ history }: Stage): Iterable<string> {
  for (const [runId, events] of history.runs) {
    if (!isOver(history, runId) && !waitsForPerson(history, runId) && !queuesBehindOne(history, runId))
      yield `Run ${runId} neither ends nor waits for a person. Its last event is ${events.at(-1)!.type}.`;
  }
}

export function* outcomesArePublished({ history, cluster: { bus } }: Stage): Iterable<string> {
  for (const [runId, events] of history.runs) {
    if (history.erased.has(runId)) continue;
    const unsent = events.find(({ hash }) => !bus.everPublished.has(hash));
    if (unsent) yield `Event ${unsent.seq} of run ${runId} was never published.`;
    const end = history.endOf(runId);
    const json = bus.retained.get(SUBJECTS.outcome(history.startOf(runId).definition, runId));
    if (end && (JSON.parse(json ?? '{}') as Partial<Summary>).status !== end.status)
      yield `The outcome of run ${runId} is not on the bus, after ${bus.wipes} wipes.`;
  }
}

/** Every ledger's projections agree with the log, and with a rebuild, which calls no model and no tool. */
export async function projectionsAreDisposable(stage: Stage): Promise<string[]> {
  const { world, history, cluster } = stage;
  const effects = () => history.starts.length + history.modelCalls.length;
  const [effectsBefore, recordsBefore] = [effects(), history.records];
  const projectors = cluster.ledgers.filter((it) => it.has('projector'));
  const before = await Promise.all(projectors.map(answersOf));
  const ledger = world.random.pick(projectors);
  const rebuildId = `at-${world.now}`;
  ledger.views.startRebuild(rebuildId, undefined);
  while (ledger.views.readRebuild(rebuildId)?.state === 'running') await world.sleep(50);
  const rebuilt = await answersOf(ledger);
  if (effects() !== effectsBefore) return ['A model or a tool was called during a rebuild.'];
  // A hold was settled meanwhile, so the answers are to different logs.
  if (history.records !== recordsBefore) return projectionsAreDisposable(stage);

  const breaches = before.flatMap((answers) =>
    Object.entries(answers).flatMap(([name, answer]) =>
      isDeepStrictEqual(answer, rebuilt[name as keyof typeof rebuilt])
        ? []
        : `A rebuild changed the answer about ${name}.`,
    ),
  );
  for (const runId of history.runs.keys()) {
    const status = history.endOf(runId)?.status ?? (isWaiting(history, runId) ? 'waiting' : 'running');
    const listed = rebuilt.runs.find((run) => run.runId === runId)?.status;
    if (listed !== (history.erased.has(runId) ? undefined : status))
      breaches.push(`Run ${runId} is ${status}, and listed as ${listed}.`);
    for (const approvalId of isOver(history, runId) ? [] : history.pendingApprovals(runId)) {
      if (!rebuilt.approvals.some((it) => it.approvalId === approvalId && it.status === 'pending'))
        breaches.push(`The approval ${approvalId} is not listed as pending.`);
    }
  }
  return breaches;
}

async function answersOf({ views }: Ledger) {
  const usesOf = async (name: string) =>
    (
      await views.budgetUses(
        Object.values(WINDOWS)
          .flat()
          .map((window) => ({ name, window })),
        { order: 'key', limit: 1000 },
      )
    ).uses;
  const [pages, { approvals }, usage, money, model] = await Promise.all([
    Promise.all(runStatus.options.map((status) => views.runs({ status, limit: 1000 }))),
    views.approvals({ status: 'all', limit: 1000 }),
    views.usage({}),
    usesOf('money'),
    usesOf('model'),
  ]);
  const counts = pages.map(({ runs }) => runs.length);
  return { runs: pages.flatMap(({ runs }) => runs), counts, approvals, usage, money, model };
}

export function isOver(history: History, runId: string): boolean {
  return history.endOf(runId) !== undefined && stillPending(history, runId).length === 0;
}

function isWaiting(history: History, runId: string): boolean {
  if (history.endOf(runId)) return Boolean(history.all(runId, 'pending_waiting').at(-1)?.waitingFor);
  return (
    history.eventsOf(runId).findLast(({ type }) => type === 'run_waiting' || type === 'run_resumed')?.type ===
    'run_waiting'
  );
}

/** It says that it waits, there is something that a person can do about it, and nothing should have cancelled it. */
export function waitsForPerson(history: History, runId: string): boolean {
  const { keyId = '', parent, undoOf } = history.startOf(runId);
  if (isOver(history, runId) || !isWaiting(history, runId) || history.stops.has(keyId)) return false;
  if (parent && parent.runId !== undoOf && isOver(history, parent.runId)) return false;
  const parked = history
    .eventsOf(runId)
    .findLast(({ type }) => type === 'run_parked' || type === 'run_unparked');
  if (parked?.type === 'run_parked') return history.stops.get(parked.haltId)?.lifted === undefined;
  if (awaitsErasedSignal(history, runId)) return true;
  const awaited = awaitedByUndo(history, runId);
  if (awaited?.approvalId) return history.pendingApprovals(awaited.runId).includes(awaited.approvalId);
  if (awaited) return waitsForPerson(history, awaited.runId);
  const children = history.all(runId, 'tool_called').flatMap(({ childRunId }) => childRunId ?? []);
  // An approval that expires soon is no resting place.
  const lasting = history
    .all(runId, 'approval_requested')
    .filter(({ at, expiresAt }) => expiresAt === null || Date.parse(expiresAt) - Date.parse(at) > 60_000);
  return (
    lasting.some(({ approvalId }) => history.pendingApprovals(runId).includes(approvalId)) ||
    children.some((child) => history.runs.has(child) && waitsForPerson(history, child))
  );
}

/** A thread's next run has its turn only when the one before it has ended. */
export function queuesBehindOne(history: History, runId: string): boolean {
  const { thread } = history.startOf(runId);
  if (thread === null || history.all(runId, 'turn_started').length > 0) return false;
  return [...history.runs.keys()].some(
    (other) =>
      history.startOf(other).thread === thread && !history.endOf(other) && waitsForPerson(history, other),
  );
}
