// A line of runs that take turns: those of one thread, or those of a definition with `concurrency`.
import { hashOf, refuse, type QueueEventBody, type Refusal } from '@belay/contracts';

export interface QueueState {
  /** Entries that have not been seen to be done, in order. Those at the front may go. */
  readonly line: readonly string[];
  /** Of a thread: the last run that had a turn and ended. */
  readonly last: string | null;
  readonly keyHash: string | undefined;
}

export type QueueCommand =
  | { readonly type: 'join'; readonly entry: string }
  /** `startedAfter` is the run that its turn followed, or undefined if it had none. */
  | { readonly type: 'leave'; readonly entry: string; readonly startedAfter: string | null | undefined }
  | { readonly type: 'bind'; readonly keyHash: string };

export const EMPTY_QUEUE: QueueState = { line: [], last: null, keyHash: undefined };

export function threadStream(definition: string, thread: string): string {
  return `thread-${hashOf([definition, thread]).slice(0, 32)}`;
}

export function slotStream(definition: string): string {
  return `slots-${definition}`;
}

export function evolveQueue(state: QueueState, event: QueueEventBody): QueueState {
  if (event.type === 'thread_bound') return { ...state, keyHash: event.keyHash };
  const { entry } = event;
  if (event.type === 'queue_joined') return { ...state, line: [...state.line, entry] };
  return {
    ...state,
    line: state.line.filter((it) => it !== entry),
    last: event.hadTurn ? entry : state.last,
  };
}

export function decideQueue(
  { line, last, keyHash }: QueueState,
  command: QueueCommand,
): QueueEventBody[] | Refusal {
  if (command.type === 'bind') {
    if (keyHash === undefined) return [{ type: 'thread_bound', keyHash: command.keyHash }];
    return keyHash === command.keyHash
      ? []
      : refuse('conflict', 'This thread is bound to another value of thread.key.');
  }
  const { entry } = command;
  if (command.type === 'join') return line.includes(entry) ? [] : [{ type: 'queue_joined', entry }];
  // A slow ledger may put a run back in line after its turn. It must not become the last one again.
  return line.includes(entry) ? [{ type: 'queue_left', entry, hadTurn: command.startedAfter === last }] : [];
}
