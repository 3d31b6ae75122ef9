// A line of runs that take turns: those of one thread, of a definition with `concurrency`, or that wait for a budget.
import {
  assignment,
  hashOf,
  queueEvent,
  refuse,
  type Assignment,
  type QueueEvent,
  type QueueEventBody,
  type Refusal,
} from '@belay/contracts';
import { z } from 'zod';
import type { Decider } from './decider.ts';

export interface QueueState {
  /** Entries that have not been seen to be done, in order. Those at the front may go. */
  readonly line: readonly string[];
  /** Of a thread: the last run that had a turn and ended. */
  readonly last: string | null;
  readonly keyHash?: string;
  /** Of a thread: whom it belongs to. One that 0.1.0 began has no owner until it is next entered. */
  readonly owner?: string;
  /** The first entry that ever joined. */
  readonly first?: string;
  /** Of a thread: its side in the last rollout that it met, for each definition. */
  readonly sides?: readonly { readonly definition: string; readonly rollout: Assignment }[];
}

export type QueueCommand =
  | { readonly type: 'join'; readonly entry: string }
  /** `startedAfter` is the run that its turn followed, or undefined if it had none. */
  | { readonly type: 'leave'; readonly entry: string; readonly startedAfter: string | null | undefined }
  | { readonly type: 'take_side'; readonly definition: string; readonly rollout: Assignment }
  | Entering;

/** Asks to add a run to a thread. */
export interface Entering {
  readonly type: 'enter';
  /** Whom the thread goes to if it has no owner yet. */
  readonly founder: string;
  /** Who asks, or undefined for one who may enter any thread. */
  readonly caller: string | undefined;
  /** The hash of what `thread.key` came to, if the definition has one. */
  readonly keyHash: string | undefined;
}

export const EMPTY_QUEUE: QueueState = { line: [], last: null };

export const queueDecider: Decider<QueueState, QueueCommand, QueueEvent> = {
  schema: queueEvent,
  initialState: EMPTY_QUEUE,
  evolve: evolveQueue,
  evolveAll: evolveQueueAll,
  decide: decideQueue,
  isDormant: ({ line }) => line.length === 0,
  checkpoint: {
    fold: 'queue.2',
    schema: z.object({
      line: z.array(z.string()),
      last: z.string().nullable(),
      keyHash: z.string().optional(),
      owner: z.string().optional(),
      first: z.string().optional(),
      sides: z.array(z.object({ definition: z.string(), rollout: assignment })).optional(),
    }),
    weigh: ({ line }) => 50 * line.length,
  },
};

export function threadStream(definition: string, thread: string): string {
  return `thread-${hashOf([definition, thread]).slice(0, 32)}`;
}

export function budgetLineStream(budget: string): string {
  return `waiters-${hashOf([budget]).slice(0, 32)}`;
}

export function slotStream(definition: string): string {
  return `slots-${definition}`;
}

export function evolveQueue(state: QueueState, event: QueueEventBody): QueueState {
  return evolveQueueAll(state, [event]);
}

function evolveQueueAll(state: QueueState, events: readonly QueueEventBody[]): QueueState {
  const next = { ...state, line: [...state.line] };
  for (const event of events) {
    if (event.type === 'thread_bound') next.keyHash = event.keyHash;
    else if (event.type === 'thread_claimed') next.owner = event.owner;
    else if (event.type === 'thread_assigned') {
      const { definition, rollout } = event;
      next.sides = [
        ...(next.sides ?? []).filter((it) => it.definition !== definition),
        { definition, rollout },
      ];
    } else if (event.type === 'queue_joined') {
      next.line.push(event.entry);
      next.first ??= event.entry;
    } else {
      const place = next.line.indexOf(event.entry);
      if (place !== -1) next.line.splice(place, 1);
      if (event.hadTurn) next.last = event.entry;
    }
  }
  return next;
}

/** An index costs about as much as this many searches. */
const SEARCHES_BEFORE_INDEXING = 8;
// A cache. Its keys are immutable, and each entry is collected with its key.
const searched = new WeakMap<readonly string[], number | ReadonlyMap<string, number>>();

/** -1 if the entry is not in line. After a restart every run of a long line asks, so such a line gets an index. */
export function placeIn(line: readonly string[], entry: string): number {
  const known = searched.get(line) ?? 0;
  if (typeof known !== 'number') return known.get(entry) ?? -1;
  searched.set(
    line,
    known < SEARCHES_BEFORE_INDEXING ? known + 1 : new Map(line.map((it, place) => [it, place])),
  );
  return line.indexOf(entry);
}

export function sideIn({ sides }: QueueState, definition: string, version: number): Assignment | undefined {
  return sides?.find((it) => it.definition === definition && it.rollout.version === version)?.rollout;
}

export function decideQueue(state: QueueState, command: QueueCommand): QueueEventBody[] | Refusal {
  if (command.type === 'enter') return enter(state, command);
  if (command.type === 'take_side') {
    const { definition, rollout } = command;
    // The first draw stands, and a slow ledger must not bring back that of an earlier rollout.
    const isDrawn = state.sides?.some(
      (it) => it.definition === definition && it.rollout.version >= rollout.version,
    );
    return isDrawn ? [] : [{ type: 'thread_assigned', definition, rollout }];
  }
  const { line, last } = state;
  const { entry } = command;
  if (command.type === 'join') return placeIn(line, entry) !== -1 ? [] : [{ type: 'queue_joined', entry }];
  // A slow ledger may put a run back in line after its turn. It must not become the last one again.
  return placeIn(line, entry) !== -1
    ? [{ type: 'queue_left', entry, hadTurn: command.startedAfter === last }]
    : [];
}

/** The owner is checked first, so that a stranger learns nothing of the thread's key. */
function enter(state: QueueState, { founder, caller, keyHash }: Entering): QueueEventBody[] | Refusal {
  const owner = state.owner ?? founder;
  if (caller !== undefined && caller !== owner)
    return refuse('forbidden', 'Another caller began this thread, and joining it needs the scope admin.');
  if (keyHash !== undefined && keyHash !== (state.keyHash ?? keyHash))
    return refuse('conflict', 'This thread is bound to another value of thread.key.');
  const events: QueueEventBody[] = state.owner === undefined ? [{ type: 'thread_claimed', owner }] : [];
  if (keyHash !== undefined && state.keyHash === undefined) events.push({ type: 'thread_bound', keyHash });
  return events;
}
