import type { Incoming, PublicBus, Subscription } from '@belay/bus';
import {
  describeIssues,
  isFinalRefusal,
  outcomeReport,
  SUBJECTS,
  type Clock,
  type Rejection,
  type RequestOf,
} from '@belay/contracts';
import { LRUCache } from 'lru-cache';
import { idIn, readMessage, rejectionOf } from './read-message.ts';

type Attach = (request: RequestOf<'record_business_outcome'>) => Promise<unknown>;

const INLET = { name: 'business-outcomes', subject: SUBJECTS.businessOutcomes, concurrency: 64 };
const ACTOR = { name: 'nats' };
/** The outside system may tell of an outcome before the tool's result, which holds the ref, is stored. */
const PATIENCE_MS = 60_000;
/** More than the bus hands out before any is acknowledged. */
const MOST_WAITING = 32_768;

/** Attaches each business outcome on the bus. One leaves the bus only once it is stored or rejected. */
export function takeBusinessOutcomes(clock: Clock, bus: PublicBus, attach: Attach): Subscription {
  const firstMissed = new LRUCache<string, number>({ max: MOST_WAITING, memoMethod: () => clock.elapsed() });

  /** Why it is rejected, if it is. Throwing leaves it on the bus, where it waits without holding up others. */
  async function take(messageId: string, body: unknown): Promise<string | undefined> {
    const { data: report, error: flaw } = outcomeReport.safeParse(body);
    if (report === undefined) return `The business outcome is not valid: ${describeIssues(flaw)}.`;
    try {
      await attach({ report, actor: ACTOR });
      return undefined;
    } catch (error) {
      if (!isFinalRefusal(error)) throw error;
      const mayCome = error.refusal.code === 'not_found' && report.runId === undefined;
      if (mayCome && clock.elapsed() - firstMissed.memo(messageId) < PATIENCE_MS) throw error;
      return error.message;
    }
  }

  return bus.consume(INLET, async ({ id, payload }: Incoming): Promise<void> => {
    const message = readMessage(payload);
    const reason = 'mistake' in message ? message.mistake : await take(id, message.body);
    if (reason === undefined) return;
    const rejection: Rejection = { ...rejectionOf(reason), outcomeId: idIn(message) };
    await bus.publish({
      subject: SUBJECTS.rejection('_'),
      json: JSON.stringify(rejection),
      id: `answer-${id}`,
    });
  });
}
