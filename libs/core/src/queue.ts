// A line of runs that take turns: those of one thread, or those of a definition with `concurrency`.
import { hashOf, refuse, type QueueEventBody, type Refusal } from '@belay/contracts';

export interface QueueState {
  /** Entries that have not been seen to be done, in order. Those at the front may go. */
  readonly line: readonly string[];
  /** Of a thread: the last run that had a turn and ended. */
  readonly last: string | null;
  readonly keyHash: string | undefined;
  /** Of a thread: whom it belongs to. One that 0.1.0 began has no owner until it is next entered. */
  readonly owner?: string;
  /** The first entry that ever joined. */
  readonly first?: string;
}

export type QueueCommand =
  | { readonly type: 'join'; readonly entry: string }
  /** `startedAfter` is the run that its turn followed, or undefined if it had none. */
  | { readonly type: 'leave'; readonly entry: string; readonly startedAfter: string | null | undefined }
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

export const EMPTY_QUEUE: QueueState = { line: [], last: null, keyHash: undefined };

export function threadStream(definition: string, thread: string): string {
  return `thread-${hashOf([definition, thread]).slice(0, 32)}`;
}

export function slotStream(definition: string): string {
  return `slots-${definition}`;
}

export function evolveQueue(state: QueueState, event: QueueEventBody): QueueState {
  if (event.type === 'thread_bound') return { ...state, keyHash: event.keyHash };
  if (event.type === 'thread_claimed') return { ...state, owner: event.owner };
  const { entry } = event;
  if (event.type === 'queue_joined')
    return { ...state, line: [...state.line, entry], first: state.first ?? entry };
  return {
    ...state,
    line: state.line.filter((it) => it !== entry),
    last: event.hadTurn ? entry : state.last,
  };
}

export function decideQueue(state: QueueState, command: QueueCommand): QueueEventBody[] | Refusal {
  if (command.type === 'enter') return enter(state, command);
  const { line, last } = state;
  const { entry } = command;
  if (command.type === 'join') return line.includes(entry) ? [] : [{ type: 'queue_joined', entry }];
  // A slow ledger may put a run back in line after its turn. It must not become the last one again.
  return line.includes(entry) ? [{ type: 'queue_left', entry, hadTurn: command.startedAfter === last }] : [];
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
