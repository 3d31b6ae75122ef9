// The signals of one event and key, and the calls that wait for them.
import {
  hashOf,
  isWithin,
  LIMITS,
  refuse,
  signalEvent,
  type Json,
  type Refusal,
  type SignalEvent,
  type SignalEventBody,
} from '@belay/contracts';
import { z } from 'zod';
import type { Decider } from './decider.ts';
import { iso } from './run/draft.ts';

/** Its data stays in the event `seq`. */
const keptSignal = z.object({
  id: z.string(),
  seq: z.int(),
  at: z.number(),
  definitions: z.array(z.string()).optional(),
});
export type KeptSignal = z.infer<typeof keptSignal>;

const waiter = z.object({
  runId: z.string(),
  callId: z.string(),
  definition: z.string(),
  until: z.number(),
  /** The first signal that came while it waited. It stays listed until its run has been told. */
  owed: keptSignal.optional(),
});
export type Waiter = z.infer<typeof waiter>;

const signalsState = z.object({ signals: z.array(keptSignal), waiters: z.array(waiter) });
export type SignalsState = z.infer<typeof signalsState>;

export type SignalCommand =
  | ({ readonly type: 'join' } & Omit<Waiter, 'owed'>)
  | { readonly type: 'leave'; readonly callIds: readonly string[] }
  | {
      readonly type: 'receive';
      readonly id: string;
      readonly data: Json;
      readonly by: string;
      readonly definitions?: string[] | undefined;
    };

const RUNS_NAMED = 100;

export const signalsDecider: Decider<SignalsState, SignalCommand, SignalEvent> = {
  schema: signalEvent,
  initialState: { signals: [], waiters: [] },
  evolve,
  decide,
  ignoresContent: true,
  // Most keys have one waiter, and are next needed in days.
  isDormant: ({ waiters }) => waiters.length < 2,
  checkpoint: {
    fold: 'signals.1',
    schema: signalsState,
    weigh: ({ signals, waiters }) => 300 * (signals.length + waiters.length),
  },
};

/** Every name or hash that is made of what a signal says. */
export function signalDigest(...parts: Json[]): string {
  return hashOf(parts).slice(0, 32);
}

export function signalStream(event: string, key: string): string {
  return `signal-${signalDigest(event, key)}`;
}

export function isSignalStream(stream: string): boolean {
  return stream.startsWith('signal-');
}

/** Whether the signal is for this waiter, and came in time. */
export function mayAnswer(
  { at, definitions }: Pick<KeptSignal, 'at' | 'definitions'>,
  { definition, until }: Pick<Waiter, 'definition' | 'until'>,
): boolean {
  return at < until && isWithin(definitions, definition);
}

/** What is left at `now`. Whoever joins or leaves, nothing else has to clear the rest away. */
function current({ signals, waiters }: SignalsState, now: number): SignalsState {
  return {
    signals: signals.filter(({ at }) => now - at <= LIMITS.signalMs),
    waiters: waiters.filter(({ owed, until }) => owed !== undefined || now < until),
  };
}

function evolve(state: SignalsState, event: SignalEvent): SignalsState {
  const at = Date.parse(event.at);
  const { signals, waiters } = current(state, at);
  switch (event.type) {
    case 'waiter_joined': {
      const { runId, callId, definition, until } = event;
      return { signals, waiters: [...waiters, { runId, callId, definition, until: Date.parse(until) }] };
    }
    case 'waiters_left': {
      const left = new Set(event.callIds);
      return { signals, waiters: waiters.filter(({ callId }) => !left.has(callId)) };
    }
    case 'signal_received': {
      const { id, seq, definitions } = event;
      const signal = { id, seq, at, ...(definitions && { definitions }) };
      return {
        signals: [...signals, signal],
        waiters: waiters.map((it) => (!it.owed && mayAnswer(signal, it) ? { ...it, owed: signal } : it)),
      };
    }
  }
}

function decide(state: SignalsState, command: SignalCommand, now: number): SignalEventBody[] | Refusal {
  const { signals, waiters } = current(state, now);
  if (command.type === 'leave') {
    const leaving = new Set(command.callIds);
    const callIds = waiters.map(({ callId }) => callId).filter((it) => leaving.has(it));
    const isLast = waiters.every(({ callId, owed }) => !owed || leaving.has(callId));
    return callIds.length > 0 ? [{ type: 'waiters_left', callIds, ...(isLast && { last: true }) }] : [];
  }
  if (command.type === 'join') {
    const { runId, callId, definition, until } = command;
    if (until <= now || waiters.some((it) => it.callId === callId)) return [];
    if (waiters.length >= LIMITS.waitersOfKey)
      return refuse('unprocessable', `${LIMITS.waitersOfKey} calls wait for this event and key already.`);
    return [{ type: 'waiter_joined', runId, callId, definition, until: iso(until) }];
  }
  const { id, data, by, definitions } = command;
  if (state.signals.some((it) => it.id === id)) return [];
  if (signals.length >= LIMITS.signalsOfKey)
    return refuse(
      'unprocessable',
      `This event and key have had ${LIMITS.signalsOfKey} signals in seven days, and no more can be kept.`,
    );
  const answered = waiters.filter((it) => !it.owed && mayAnswer({ at: now, definitions }, it));
  const runIds = [...new Set(answered.map(({ runId }) => runId))].slice(0, RUNS_NAMED);
  const calls = answered.length;
  return [{ type: 'signal_received', id, data, by, ...(definitions && { definitions }), calls, runIds }];
}
