import { STREAMS, SUBJECTS } from '@belay/contracts';
import { DiscardPolicy, RetentionPolicy, StorageType, type StreamConfig } from '@nats-io/jetstream';
import { nanos } from '@nats-io/transport-node';
import type { Retention } from './options.ts';
import type { StreamSpec } from './streams.ts';

const DAY_MS = 86_400_000;
const DUPLICATE_WINDOW_MS = 120_000;
// Bounds count messages, because the server sets aside the whole of a bound in bytes at once.
export const MOST_MESSAGES = 1_000_000;

/** The server refuses a window for duplicates that is longer than messages are kept. */
function keptFor(ms: number | undefined): Partial<StreamConfig> {
  if (ms === undefined) return {};
  return { max_age: nanos(ms), duplicate_window: nanos(Math.min(ms, DUPLICATE_WINDOW_MS)) };
}

export const INTENTS_STREAM: StreamSpec = {
  name: STREAMS.intents,
  subjects: [SUBJECTS.allIntents, SUBJECTS.businessOutcomes, SUBJECTS.signals],
  storage: StorageType.File,
  // An intent stays until it is in the store. A full stream refuses new ones, which their producer sees.
  retention: RetentionPolicy.Workqueue,
  discard: DiscardPolicy.New,
  max_msgs: MOST_MESSAGES,
};

export const OUTCOMES_STREAM: StreamSpec = {
  name: STREAMS.outcomes,
  subjects: [SUBJECTS.allOutcomes],
  storage: StorageType.File,
  ...keptFor(7 * DAY_MS),
};

export const EVENTS_STREAM: StreamSpec = {
  name: STREAMS.events,
  subjects: [SUBJECTS.allEvents],
  storage: StorageType.File,
  max_msgs: MOST_MESSAGES,
  ...keptFor(DAY_MS),
};

export function chosenRetention({ outcomesMs, eventsMs, mostEvents }: Retention = {}): Record<
  'outcomes' | 'events',
  Partial<StreamConfig>
> {
  return {
    outcomes: keptFor(outcomesMs),
    events: { ...keptFor(eventsMs), ...(mostEvents !== undefined && { max_msgs: mostEvents }) },
  };
}
