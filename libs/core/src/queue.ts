// A line of runs that take turns, such as those of one thread.
import { hashOf, type QueueEventBody } from '@belay/contracts';

export interface QueueState {
  /** Runs that have not been seen to end, in order. The first has its turn. */
  readonly line: readonly string[];
  /** The last run that had a turn and ended. */
  readonly last: string | null;
}

export type QueueCommand =
  | { readonly type: 'join'; readonly runId: string }
  /** `startedAfter` is the run that its turn followed, or undefined if it ended without one. */
  | { readonly type: 'leave'; readonly runId: string; readonly startedAfter: string | null | undefined };

export const EMPTY_QUEUE: QueueState = { line: [], last: null };

export function threadStream(definition: string, thread: string): string {
  return `thread-${hashOf([definition, thread]).slice(0, 32)}`;
}

export function evolveQueue({ line, last }: QueueState, event: QueueEventBody): QueueState {
  if (event.type === 'queue_joined') return { line: [...line, event.runId], last };
  return { line: line.filter((runId) => runId !== event.runId), last: event.hadTurn ? event.runId : last };
}

export function decideQueue({ line, last }: QueueState, command: QueueCommand): QueueEventBody[] {
  const { runId } = command;
  if (command.type === 'join') return line.includes(runId) ? [] : [{ type: 'queue_joined', runId }];
  // A slow ledger may put a run back in line after its turn. It must not become the last one again.
  return line.includes(runId) ? [{ type: 'queue_left', runId, hadTurn: command.startedAfter === last }] : [];
}
