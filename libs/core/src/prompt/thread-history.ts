import type { Message } from '@belay/contracts';
import type { RunState } from '../run/state.ts';

/** A run sees this many of the runs before it. Few models could read more. */
const MOST_EARLIER_RUNS = 1000;

export type ThreadPart = Pick<RunState, 'after' | 'messages'>;

/** The conversation of the runs before this one in its thread, oldest first. */
export async function earlierMessages(
  run: Pick<RunState, 'after'>,
  readEnded: (runId: string) => Promise<ThreadPart>,
): Promise<Message[]> {
  const parts: (readonly Message[])[] = [];
  for (let { after } = run; after !== null && parts.length < MOST_EARLIER_RUNS;) {
    const earlier = await readEnded(after);
    parts.push(earlier.messages);
    ({ after } = earlier);
  }
  return parts.toReversed().flat();
}
