import type { PublicBus } from '@belay/bus';
import { hasEnded, RUN_EVENT_TYPES, SUBJECTS, type RunEvent } from '@belay/contracts';
import { LRUCache } from 'lru-cache';
import type { Runs } from '../runs.ts';
import { eventJson, summaryJson } from './fitting.ts';
import type { Channel } from './relay.ts';

const RUNS_AT_ONCE = 128;
const LONGEST_RETRY_MS = 2000;

/** Runs go side by side, but an event is sent only once the one before it is stored, so none can overtake. */
async function sendByRun(
  events: readonly RunEvent[],
  send: (event: RunEvent) => Promise<void>,
): Promise<void> {
  const byRun = new Map<string, RunEvent[]>();
  for (const event of events) {
    const earlier = byRun.get(event.runId);
    if (earlier) earlier.push(event);
    else byRun.set(event.runId, [event]);
  }
  const waiting = byRun.values();
  const failures: unknown[] = [];
  const work = async (): Promise<void> => {
    for (const ofRun of waiting) {
      if (failures.length > 0) return;
      for (const event of ofRun) await send(event);
    }
  };
  const workers = Math.min(RUNS_AT_ONCE, byRun.size);
  await Promise.all(Array.from({ length: workers }, () => work().catch((error) => failures.push(error))));
  if (failures.length > 0) throw failures[0];
}

export function eventChannel(bus: PublicBus, runs: Pick<Runs, 'cached'>): Channel {
  const definitions = new LRUCache<string, string>({ max: 65_536 });
  const send = async (event: RunEvent): Promise<void> => {
    const { runId, type, hash } = event;
    const known = event.type === 'run_started' ? event.definition : definitions.get(runId);
    const definition = known ?? (await runs.cached(runId)).state.summary.definition;
    if (type === 'run_ended') definitions.delete(runId);
    else definitions.set(runId, definition);
    const subject = SUBJECTS.event(definition, runId, type);
    await bus.publish({ subject, json: eventJson(event, bus.maxBytes), id: hash });
  };
  return {
    name: 'events',
    longestRetryMs: LONGEST_RETRY_MS,
    types: () => RUN_EVENT_TYPES,
    deliver: (events) => sendByRun(events, send),
  };
}

export function outcomeChannel(bus: PublicBus, runs: Runs, resendMs: number): Channel {
  const send = async ({ runId, hash }: RunEvent): Promise<void> => {
    const cached = await runs.cached(runId);
    // Another ledger may have ended the run.
    const { summary } = (hasEnded(cached.state.summary.status) ? cached : await runs.load(runId)).state;
    const subject = SUBJECTS.outcome(summary.definition, runId);
    await bus.publish({ subject, json: summaryJson(summary, bus.maxBytes), id: hash });
  };
  return {
    name: 'outcomes',
    longestRetryMs: LONGEST_RETRY_MS,
    types: () => ['run_ended'],
    deliver: (events) => sendByRun(events, send),
    memory: { epoch: () => bus.outcomesEpoch(), resendMs },
  };
}
