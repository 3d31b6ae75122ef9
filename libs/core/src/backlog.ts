// The events that one channel of the outbox has passed, and that have not arrived yet.
import { backlogEvent, type BacklogEvent, type BacklogEventBody, type LogPlace } from '@belay/contracts';
import { z } from 'zod';
import type { Decider } from './decider.ts';

/** Beyond this, a channel waits, and its events stay in the log. */
export const MOST_SET_ASIDE = 1000;

export interface SetAside extends LogPlace {
  readonly since: number;
}

export interface BacklogState {
  /** By `placeKey`, oldest first. */
  readonly entries: ReadonlyMap<string, SetAside>;
  readonly dropped: number;
}

const setAside = z.object({ source: z.string(), revision: z.int(), since: z.number() });

/** A command is the event to record, unless that would change nothing or overfill the backlog. */
export const backlogDecider: Decider<BacklogState, BacklogEventBody, BacklogEvent> = {
  schema: backlogEvent,
  initialState: { entries: new Map(), dropped: 0 },
  evolve: (state, event) => evolveBacklog(state, [event]),
  evolveAll: evolveBacklog,
  decide({ entries }, command) {
    const isThere = entries.has(placeKey(command));
    const applies =
      command.type === 'delivery_deferred' ? !isThere && entries.size < MOST_SET_ASIDE : isThere;
    return applies ? [command] : [];
  },
  checkpoint: {
    fold: 'backlog.1',
    schema: z.object({
      entries: z.array(z.tuple([z.string(), setAside])).transform((entries) => new Map(entries)),
      dropped: z.int(),
    }),
    weigh: ({ entries }) => 200 * entries.size,
  },
};

export function placeKey({ source, revision }: LogPlace): string {
  return `${source} ${revision}`;
}

function evolveBacklog(state: BacklogState, events: readonly BacklogEvent[]): BacklogState {
  const entries = new Map(state.entries);
  let { dropped } = state;
  for (const { type, source, revision, at } of events) {
    const key = placeKey({ source, revision });
    if (type === 'delivery_deferred') entries.set(key, { source, revision, since: Date.parse(at) });
    else entries.delete(key);
    if (type === 'delivery_dropped') dropped++;
  }
  return { entries, dropped };
}
