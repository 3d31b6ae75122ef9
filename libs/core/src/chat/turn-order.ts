import { queueEvent, type QueueEvent } from '@belay/contracts';
import type { Decider } from '../decider.ts';

/** Every run of a thread, in the order in which they joined it. It only reads the thread's stream. */
export const turnOrderView: Decider<readonly string[], never, QueueEvent> = {
  schema: queueEvent,
  initialState: [],
  evolve: (runIds, event) => withJoined(runIds, [event]),
  evolveAll: withJoined,
  decide: () => [],
};

/** A slow ledger may put a run back in line after its turn. */
function withJoined(runIds: readonly string[], events: readonly QueueEvent[]): readonly string[] {
  const joined = events.flatMap((event) => (event.type === 'queue_joined' ? [event.entry] : []));
  return joined.length === 0 ? runIds : [...new Set([...runIds, ...joined])];
}
