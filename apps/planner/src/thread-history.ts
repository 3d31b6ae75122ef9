import type { Message } from '@belay/contracts';
import type { RunState } from '@belay/core';
import type { AskOptions, RunReader } from '@belay/service';

/** A run sees this many of the runs before it. Few models could read more. */
export const MOST_EARLIER_RUNS = 1000;

/** The conversation of the runs before this one in its thread, oldest first. */
export async function earlierMessages(
  run: RunState,
  runs: RunReader,
  options: AskOptions,
): Promise<Message[]> {
  const parts: (readonly Message[])[] = [];
  for (let { after } = run; after !== null && parts.length < MOST_EARLIER_RUNS;) {
    const earlier = await runs.ended(after, options);
    parts.push(earlier.messages);
    ({ after } = earlier);
  }
  return parts.toReversed().flat();
}
