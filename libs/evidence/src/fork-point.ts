import { refuse, RefusedError, type AttachmentRef, type Within } from '@belay/contracts';
import { isForkPoint, type RunState } from '@belay/core';
import { BrokenLogError, requireRun, walkRun, type History } from './history.ts';

export interface ForkPoint {
  readonly origin: RunState;
  readonly intent: string;
  readonly attachments: readonly AttachmentRef[] | undefined;
}

interface Place {
  readonly runId: string;
  readonly within?: Within;
  readonly at: number;
}

/** What a run is asked, and what came before it. Every fork takes these, however early its `at`. */
const OPENING: ReadonlySet<string> = new Set(['user_intent', 'turn_started', 'history_inherited']);

/** The run as it stood after its last whole step at or before the event `at`. */
export async function findForkPoint(history: History, { runId, within, at }: Place): Promise<ForkPoint> {
  await requireRun(history, runId, within);
  let origin: RunState | undefined;
  let attachments: ForkPoint['attachments'];
  let [intent, last] = ['', -1];
  try {
    for await (const { event, after } of walkRun(history, runId)) {
      if (after.pinned.definition.driver === 'mcp_external')
        throw new RefusedError(
          refuse('invalid', `Run ${runId} is a call over MCP, and has no step to fork.`),
        );
      if (after.undo)
        throw new RefusedError(refuse('invalid', `Run ${runId} is an undo, and has no step to fork.`));
      if (event.type === 'user_intent') ({ intent, attachments } = event);
      if (OPENING.has(event.type) || (event.seq <= at && isForkPoint(after))) origin = after;
      last = event.seq;
    }
  } catch (error) {
    throw error instanceof BrokenLogError ? new RefusedError(refuse('conflict', error.message)) : error;
  }
  if (origin === undefined || at > last)
    throw new RefusedError(refuse('invalid', `Run ${runId} has no event ${at}; its last is ${last}.`));
  return { origin, intent, attachments };
}
