import { hashOf, type BodyOf, type JsonObject, type Message, type ToolMessage } from '@belay/contracts';
import { answerAtEnd, evolveCall, newCall, recheck, type CallEvent } from './evolve-call.ts';
import { isOpen, isOver, type Call, type RunState } from './state.ts';
import { summarize, type TimedEvent } from './summary.ts';

export function evolve(state: RunState, event: TimedEvent): RunState {
  const at = Date.parse(event.at);
  return { ...state, ...changes(state, event, at), summary: summarize(state.summary, event), changedAt: at };
}

function changes(state: RunState, event: TimedEvent, at: number): Partial<RunState> {
  switch (event.type) {
    case 'run_started': {
      const { intentHash, keyId, onBehalfOf } = event;
      return {
        stage: event.thread === null ? 'loading' : 'queued',
        origin: { intentHash, keyId, onBehalfOf },
      };
    }
    case 'user_intent':
      return {
        input: event.input,
        messages: [{ role: 'user', text: intentText(event.intent, event.input) }],
      };
    case 'turn_started':
      return { stage: 'loading', after: event.after };
    case 'context_loaded':
      return { stage: 'looping', activeSince: at };
    case 'run_parked':
      return { haltId: event.haltId, modelRound: state.modelRound + 1 };
    case 'run_unparked':
      // Lookups made before the halt are stale by now.
      return {
        haltId: undefined,
        calls: state.calls.map((call) => (call.phase.is === 'checking' ? recheck(call) : call)),
      };
    case 'run_waiting':
      return { activeMs: state.activeMs + at - (state.activeSince ?? at), activeSince: undefined };
    case 'run_resumed':
      return { activeSince: at };
    case 'run_ended':
      return state.calls.some(isOpen) ? withCalls(state, state.calls.map(answerAtEnd)) : {};
    case 'model_claimed': {
      const { answerId, hold } = event;
      const claim = { answerId, hold, deadline: Date.parse(event.deadline), usd: undefined };
      return { modelClaims: [...state.modelClaims, claim], modelRound: state.modelRound + 1 };
    }
    case 'model_settled': {
      const { answerId, usd } = event;
      return { modelClaims: state.modelClaims.map((it) => (it.answerId === answerId ? { ...it, usd } : it)) };
    }
    case 'model_selected':
      return { model: event.model };
    case 'prompt_assembled':
      return {};
    case 'reasoning':
      return startStep(state, event);
    case 'model_failed':
      return {
        modelFailures: event.attempt,
        modelReadyAt: event.retryAt === undefined ? at : Date.parse(event.retryAt),
        answerIds: [...state.answerIds, event.answerId],
      };
    case 'cost':
      return event.wasted === undefined
        ? { unbilled: undefined }
        : { answerIds: [...state.answerIds, event.wasted] };
    case 'repeat_warned':
      return { warnedAtStep: state.step, messages: [...state.messages, { role: 'user', text: event.text }] };
    case 'approval_requested':
      return { approvals: state.approvals + 1, ...changeCall(state, event, at) };
    case 'approval_decided':
      return {
        answerIds: [...state.answerIds, ...(event.requestId ? [event.requestId] : [])],
        ...changeCall(state, event, at),
      };
    default:
      return changeCall(state, event, at);
  }
}

function intentText(intent: string, input: JsonObject): string {
  return Object.keys(input).length === 0 ? intent : `${intent}\n\nInput: ${JSON.stringify(input)}`;
}

function startStep(state: RunState, event: BodyOf<'reasoning'>): Partial<RunState> {
  const { text, calls, echo, usage, usd } = event;
  const reply: Message = { role: 'assistant', model: state.model, text, calls, ...(echo && { echo }) };
  return {
    step: event.step,
    modelFailures: 0,
    modelReadyAt: 0,
    answerIds: [...state.answerIds, event.answerId],
    unbilled: { usage, usd },
    messages: [...state.messages, reply],
    calls: calls.map(newCall),
    pastSteps: state.calls.length > 0 ? [...state.pastSteps, state.calls] : state.pastSteps,
    toolCalls: state.toolCalls + calls.length,
  };
}

function changeCall(state: RunState, event: CallEvent, at: number): Partial<RunState> {
  const isIt = (call: Call): boolean => call.callId === event.callId;
  const change = (calls: readonly Call[]): readonly Call[] =>
    calls.some(isIt) ? calls.map((call) => (isIt(call) ? evolveCall(call, event, at) : call)) : calls;
  if (!state.calls.some(isIt)) return { pastSteps: state.pastSteps.map(change) };
  const wasClosed = isOver(state) || !state.calls.some(isOpen);
  return wasClosed ? { calls: change(state.calls) } : withCalls(state, change(state.calls));
}

/** Answers join the conversation together, in the order of the calls, once the last is in. */
function withCalls(state: RunState, calls: readonly Call[]): Partial<RunState> {
  if (calls.some(isOpen)) return { calls };
  const before = state.pastSteps.at(-1) ?? [];
  const repeated =
    before.length === calls.length && calls.every((call, index) => isSame(call, before[index]));
  return {
    calls,
    messages: [...state.messages, ...calls.flatMap((call) => answerOf(call) ?? [])],
    repeats: repeated ? state.repeats + 1 : 1,
  };
}

function answerOf({ phase }: Call): ToolMessage | undefined {
  return phase.is === 'answered' ? phase.message : undefined;
}

function isSame(call: Call, other: Call | undefined): boolean {
  return (
    other?.tool === call.tool &&
    answerOf(other)?.text === answerOf(call)?.text &&
    hashOf(other.args) === hashOf(call.args)
  );
}
