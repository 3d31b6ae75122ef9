import type { PublicBus } from '@belay/bus';
import { hasEnded, RUN_EVENT_TYPES, SUBJECTS, type RunEvent } from '@belay/contracts';
import { LRUCache } from 'lru-cache';
import type { Runs } from '../runs/runs.ts';
import { eventJson, summaryJson } from './fitting.ts';
import type { Channel } from './channel.ts';

const ON_THE_BUS = { receiver: 'nats', atOnce: 128, ordered: true, longestRetryMs: 2000 };

export function eventChannel(bus: PublicBus, runs: Runs): Channel {
  const definitions = new LRUCache<string, string>({ max: 65_536 });
  const send = async (event: RunEvent, _stopping: AbortSignal, json: string): Promise<void> => {
    const { runId, type, hash } = event;
    const known = event.type === 'run_started' ? event.definition : definitions.get(runId);
    const definition = known ?? (await runs.cached(runId)).state.summary.definition;
    if (type === 'run_ended') definitions.delete(runId);
    else definitions.set(runId, definition);
    const subject = SUBJECTS.event(definition, runId, type);
    await bus.publish({ subject, json: eventJson(event, json, bus.maxBytes), id: hash });
  };
  return { ...ON_THE_BUS, name: 'events', types: () => RUN_EVENT_TYPES, send };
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
    ...ON_THE_BUS,
    name: 'outcomes',
    types: () => ['run_ended'],
    send,
    memory: { epoch: () => bus.outcomesEpoch(), resendMs },
  };
}
