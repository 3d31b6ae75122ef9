// The streams in which a run leaves something of its person, and what stays of each.
import {
  LIMITS,
  runIdOf,
  type EventOf,
  type FiringEvent,
  type FiringEventBody,
  type MemoryEvent,
  type MemoryEventBody,
  type RunEvent,
  type SignalEvent,
} from '@belay/contracts';
import { TRIGGER } from '../grounding/provenance.ts';
import { evolveMemory, unexpired, type MemoryState } from '../memory.ts';
import { outcomeStream } from '../outcome-claim.ts';
import { threadStream } from '../queue.ts';
import { iso } from '../run/draft.ts';
import { signalStream } from '../signals.ts';
import { firingStream } from '../trigger/names.ts';
import { originsOf } from './links.ts';

/** By their plain names. */
export function streamsBehind(event: RunEvent): string[] {
  if (event.type === 'business_outcome') return [outcomeStream(event.id)];
  if (event.type === 'wait_started')
    return event.event === undefined || event.key === undefined ? [] : [signalStream(event.event, event.key)];
  if (event.type !== 'run_started') return [];
  const { definition, thread } = event;
  const firingId = firingOf(event)?.firingId;
  return [
    ...(thread === null ? [] : [threadStream(definition, thread)]),
    ...(firingId === undefined ? [] : [firingStream(firingId)]),
  ];
}

/** Whether the run was stored before names were keyed, so that hashes or keys of its person outlast it. */
export function showsPlainNames(event: RunEvent): boolean {
  if (event.type === 'permission_check')
    return event.holds?.some((it) => it.key !== '' && !it.hiddenKey) ?? false;
  return (
    event.type === 'run_started' &&
    event.subject === undefined &&
    event.runId === runIdOf(event.definition, event.intentId) &&
    originsOf(event).length === 0
  );
}

/** Any caller can write such metadata, so it counts only from a trigger. */
export function firingOf({
  requester,
  keyId,
  metadata: { firingId, item },
}: EventOf<'run_started'>): { firingId: string; hasList: boolean } | undefined {
  const isTriggered = requester === TRIGGER && keyId === undefined && typeof firingId === 'string';
  return isTriggered ? { firingId, hasList: item !== undefined } : undefined;
}

/** The notes of other runs, to be kept again. Undefined if the erased runs never touched this memory. */
export function notesToKeep(
  events: readonly MemoryEvent[],
  erased: ReadonlySet<string>,
  now: number,
): MemoryEventBody[] | undefined {
  if (!events.some((event) => 'runId' in event && erased.has(event.runId))) return undefined;
  const notes = unexpired(events.reduce<MemoryState>(evolveMemory, []), now);
  return notes
    .filter(({ runId }) => !erased.has(runId))
    .map(({ at, expiresAt, ...note }) => ({
      type: 'note_kept',
      ...note,
      expiresAt: expiresAt === Infinity ? null : iso(expiresAt),
      maxItems: notes.length,
      keptAt: at,
    }));
}

/** Whether the last signal came when no call waited for it, and can still answer one. It is then no expired run's, but kept for one to come. */
export function awaitsLaterRun(events: readonly SignalEvent[], now: number): boolean {
  const last = events.findLast(({ type }) => type !== 'waiters_left');
  return last?.type === 'signal_received' && last.calls === 0 && now - Date.parse(last.at) <= LIMITS.signalMs;
}

/** A firing without its message, its items and its errors, so that it cannot happen again. Undefined while it is open. */
export function firingToKeep(events: readonly FiringEvent[]): FiringEventBody[] | undefined {
  const [first, last] = [events[0], events.at(-1)];
  if (first?.type !== 'firing_started' || last?.type !== 'firing_ended' || first.seq > 0) return undefined;
  const { definition, trigger, dueAt, skippedFrom } = first;
  const { found, started, known, refused } = last;
  const cause = { dueAt, intentId: '', input: {}, hasList: false, ...(skippedFrom && { skippedFrom }) };
  return [
    { type: 'firing_started', definition, trigger, ...cause },
    { type: 'firing_ended', definition, trigger, found, started, known, refused, error: null },
  ];
}
