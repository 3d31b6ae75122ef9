import type { BodyOf, JsonObject, LoopLimits, RunEventBody } from '@belay/contracts';
import { copyState, type StateCopy } from './copy-state.ts';
import { recheck } from './evolve-call.ts';
import { evolveGrounding } from './evolve-grounding.ts';
import { closeCalls, evolveStep } from './evolve-step.ts';
import { inherit } from './fork.ts';
import { isQueued, type RunState } from './state.ts';
import { summarize, type TimedEvent } from './summary.ts';

export function evolve(state: RunState, event: TimedEvent): RunState {
  return evolveAt(state, event, Date.parse(event.at));
}

/** For an event that is still being decided, and has no envelope yet. */
export function evolveAt(state: RunState, event: RunEventBody, at: number): RunState {
  const next = copyState(state);
  Object.assign(next, changes(state, event, at));
  next.summary = summarize(state.summary, event, at);
  next.changedAt = at;
  next.lastSeq++;
  moveClock(next);
  return next;
}

/** The time-out counts only while the run could move: not in a queue, and not waiting for a person. */
function moveClock(state: StateCopy): void {
  const { activeSince, changedAt } = state;
  const active = state.summary.status === 'running' && !isQueued(state);
  if (!active && activeSince !== undefined) state.activeMs += changedAt - activeSince;
  state.activeSince = active ? (activeSince ?? changedAt) : undefined;
}

function changes(state: RunState, event: RunEventBody, at: number): Partial<RunState> {
  switch (event.type) {
    case 'run_started':
      return started(state, event);
    case 'user_intent':
      return {
        input: event.input,
        messages: [{ role: 'user', text: intentText(event.intent, event.input) }],
      };
    case 'history_inherited':
      return inherit(state, event);
    case 'turn_started':
      return { stage: 'loading', after: event.after };
    case 'slot_taken':
      return { slot: { ticket: event.ticket, held: true } };
    case 'work_retaken':
      return {
        crashes: { ...state.crashes, [event.taskId]: (state.crashes[event.taskId] ?? 0) + 1 },
        answerIds: [...state.answerIds, event.takeId],
      };
    case 'business_outcome':
      return { answerIds: [...state.answerIds, outcomeKey(event.id)] };
    case 'run_parked':
      return { haltId: event.haltId, modelRound: state.modelRound + 1 };
    case 'run_unparked':
      // Lookups made before the halt are stale by now.
      return {
        haltId: undefined,
        calls: state.calls.map((call) => (call.phase.is === 'checking' ? recheck(call) : call)),
      };
    case 'run_waiting':
      return { slot: { ticket: state.slot.ticket + 1, held: false } };
    case 'run_resumed':
      return {};
    case 'run_ended':
      return { ...closeCalls(state), endedInDoubt: event.unknown.length > 0 };
    case 'source_read':
    case 'read_failed':
    case 'memory_loaded':
    case 'context_loaded':
    case 'context_compacted':
    case 'stage_started':
    case 'stage_skipped':
    case 'verification':
    case 'correction_sent':
      return evolveGrounding(state, event);
    default:
      return evolveStep(state, event, at);
  }
}

function started({ limits }: RunState, event: BodyOf<'run_started'>): Partial<RunState> {
  const { intentHash, keyId, onBehalfOf, parent, memoryKey, use, reviewWrites, allowance } = event;
  const tighter = (name: 'maxTokens' | 'maxUsd' | 'timeoutMs'): Partial<LoopLimits> => {
    const allowed = allowance?.[name];
    return allowed === undefined ? {} : { [name]: Math.min(allowed, limits[name] ?? Infinity) };
  };
  return {
    stage: event.thread === null ? 'loading' : 'queued',
    origin: {
      traceparent: event.traceparent,
      intentHash,
      keyId,
      onBehalfOf,
      parent,
      memoryKey,
      use,
      reviewWrites,
    },
    limits: allowance
      ? { ...limits, ...tighter('maxTokens'), ...tighter('maxUsd'), ...tighter('timeoutMs') }
      : limits,
  };
}

function intentText(intent: string, input: JsonObject): string {
  return Object.keys(input).length === 0 ? intent : `${intent}\n\nInput: ${JSON.stringify(input)}`;
}

export function outcomeKey(id: string): string {
  return `outcome ${id}`;
}
