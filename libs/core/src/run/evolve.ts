import type { BodyOf, LoopLimits, Message, RunEventBody } from '@belay/contracts';
import { evolveProvenance } from '../grounding/provenance.ts';
import { newsOf } from '../prompt/pending.ts';
import { evolveUndo, isUndoEvent, undoMessages, undoStarted } from '../undo/state.ts';
import { recheck } from './evolve-call.ts';
import { evolveContext, refreshAfter } from './evolve-context.ts';
import { evolveBilling, evolveModel } from './evolve-model.ts';
import { evolveReview, evolveWorkflow } from './evolve-review.ts';
import { closeCalls, evolveStep } from './evolve-step.ts';
import { inheritedHistory } from './fork.ts';
import { checksMustWait } from './next-move.ts';
import { atItsTurn } from './resumed.ts';
import { evolveSequels } from './sequels.ts';
import { isOpen, isQueued, type ActiveTime, type RunState } from './state.ts';
import { summarize, type TimedEvent } from './summary.ts';

export function evolve(state: RunState, event: TimedEvent): RunState {
  return evolveAt(state, event, Date.parse(event.at));
}

/** For an event that is still being decided, and has no envelope yet. */
export function evolveAt(state: RunState, event: RunEventBody, at: number): RunState {
  const next = { ...state, ...changes(state, event, at) };
  // Assigned, since fields that follow a spread cost twice as much, and every event passes here.
  next.summary = summarize(state.summary, event, at);
  next.context = evolveContext(state, event);
  next.workflow = evolveWorkflow(state, event);
  next.review = evolveReview(state, event);
  next.model = evolveModel(state.model, event, at);
  next.billing = evolveBilling(state.billing, event);
  next.changedAt = at;
  next.lastSeq = state.lastSeq + 1;
  next.active = activeTime(next, at);
  next.provenance = evolveProvenance(next, event, at);
  return next;
}

/** The time-out counts only while the run could move: not in a queue, and not waiting for a person or a late write. */
function activeTime(state: RunState, at: number): ActiveTime {
  const { ms, since } = state.active;
  const canMove = state.summary.pending
    ? state.background.waitingFor === null && state.calls.some(isOpen)
    : state.summary.status === 'running' && !isQueued(state) && !checksMustWait(state);
  if (since === undefined) return canMove ? { ms, since: at } : state.active;
  return canMove ? state.active : { ms: ms + (at - since), since: undefined };
}

/** What the event does to the run's course and its conversation. */
function changes(state: RunState, event: RunEventBody, at: number): Partial<RunState> {
  switch (event.type) {
    case 'run_started':
      return { ...started(state, event), ...undoStarted(event) };
    case 'user_intent':
      return { intent: event.intent, input: event.input, messages: [intentMessage(event)] };
    case 'history_inherited':
      return inheritedHistory(state, event);
    case 'turn_started':
      return turnStarted(state, event);
    case 'slot_taken':
      return { slot: { ticket: event.ticket, held: true } };
    case 'work_retaken':
      return {
        crashes: { ...state.crashes, [event.taskId]: (state.crashes[event.taskId] ?? 0) + 1 },
        answerIds: [...state.answerIds, event.takeId],
      };
    case 'business_outcome':
      return { answerIds: [...state.answerIds, outcomeKey(event.id)] };
    case 'child_undo_requested':
      return { undoneChild: event.childRunId };
    case 'run_parked':
      return { haltId: event.haltId };
    case 'run_unparked':
      return unparked(state);
    case 'run_waiting':
      return { slot: { ticket: state.slot.ticket + 1, held: false } };
    case 'run_ended':
      return ended(state, event);
    case 'pending_waiting':
      return { background: { ...state.background, waitingFor: event.waitingFor } };
    case 'pending_stopped':
      return closeCalls(state);
    case 'source_read': {
      const refresh = refreshAfter(state, event);
      return refresh ? { messages: [...state.messages, refresh] } : {};
    }
    case 'read_failed':
      // Lookups that are in already would be stale after the wait, so they are made again.
      return {
        calls: state.calls.map((call) => (call.phase.is === 'checking' ? { ...call, lookups: {} } : call)),
      };
    case 'context_loaded':
      return { stage: 'looping' };
    case 'stage_started':
      return state.step === 0
        ? {}
        : said(state, `[That stage is done. Go on with the stage "${event.stage}".]`);
    case 'correction_sent':
      return said(state, event.text);
    case 'run_resumed':
    case 'memory_loaded':
    case 'context_compacted':
    case 'stage_skipped':
    case 'verification':
    case 'budget_awaited':
    case 'budget_wait_ended':
    case 'model_claimed':
    case 'model_settled':
    case 'model_selected':
    case 'prompt_assembled':
      return {};
    default:
      if (isUndoEvent(event)) return evolveUndo(state, event, at);
      return 'sequelId' in event ? { sequels: evolveSequels(state, event) } : evolveStep(state, event, at);
  }
}

/** Lookups made before the halt are stale by now. */
function unparked({ calls }: RunState): Partial<RunState> {
  return {
    haltId: undefined,
    calls: calls.map((call) => (call.phase.is === 'checking' ? recheck(call) : call)),
  };
}

function turnStarted(state: RunState, event: BodyOf<'turn_started'>): Partial<RunState> {
  const { resumed, messages } = atItsTurn(state, event);
  return {
    resumed,
    stage: 'loading',
    after: event.after,
    wholeThread: event.wholeThread,
    background: { ...state.background, earlier: event.pending ?? [] },
    messages: [...messages, ...newsOf(event.pending ?? [])],
    earlierDoubt: event.earlierDoubt,
  };
}

function ended(state: RunState, event: BodyOf<'run_ended'>): Partial<RunState> {
  return {
    ...closeCalls(state, event.pending),
    ...(state.undo && { messages: undoMessages(state) }),
    endedInDoubt: event.unknown.length > 0,
    // The calls that go on have a whole time-out of their own.
    ...(event.pending && { active: { ms: 0, since: undefined } }),
  };
}

function said({ messages }: RunState, text: string): Partial<RunState> {
  return { messages: [...messages, { role: 'user', text }] };
}

function started({ limits }: RunState, event: BodyOf<'run_started'>): Partial<RunState> {
  const { intentHash, keyId, onBehalfOf, parent, memoryKey, use, reviewWrites, allowance } = event;
  const tighter = (name: 'maxTokens' | 'maxUsd' | 'timeoutMs'): Partial<LoopLimits> => {
    const allowed = allowance?.[name];
    return allowed === undefined ? {} : { [name]: Math.min(allowed, limits[name] ?? Infinity) };
  };
  return {
    stage: event.thread === null ? 'loading' : 'queued',
    signalIds: event.signalIds ?? [],
    origin: {
      traceparent: event.traceparent,
      intentHash,
      keyId,
      person: event.person,
      onBehalfOf,
      parent,
      memoryKey,
      use,
      reviewWrites,
      rollout: event.rollout,
      resultOf: event.resultOf,
      precedents: event.precedents,
    },
    limits: allowance
      ? { ...limits, ...tighter('maxTokens'), ...tighter('maxUsd'), ...tighter('timeoutMs') }
      : limits,
  };
}

function intentMessage({ intent, input, attachments }: BodyOf<'user_intent'>): Message {
  const text = Object.keys(input).length === 0 ? intent : `${intent}\n\nInput: ${JSON.stringify(input)}`;
  return { role: 'user', text, ...(attachments && { attachments }) };
}

export function outcomeKey(id: string): string {
  return `outcome ${id}`;
}
