// How a step unfolds: the model's reply, then its calls, until each has an answer.
import { hashOf, type BodyOf, type Message, type ToolMessage } from '@belay/contracts';
import { answerAtEnd } from './call-answer.ts';
import { evolveCall, newCall, type CallEvent } from './evolve-call.ts';
import {
  holdsStep,
  isPending,
  lastStepOf,
  pastStepsOf,
  toolKey,
  turnIsOver,
  type Call,
  type RunState,
} from './state.ts';

type StepEvent =
  | CallEvent
  | BodyOf<
      | 'reasoning'
      | 'mcp_tool_call'
      | 'model_failed'
      | 'cost'
      | 'repeat_warned'
      | 'call_pending'
      | 'pending_closed'
    >;

export function evolveStep(state: RunState, event: StepEvent, at: number): Partial<RunState> {
  switch (event.type) {
    case 'reasoning':
      return { ...startStep(state, event), proposedAt: at };
    case 'mcp_tool_call':
      return { step: 1, calls: [newCall(event)], proposedAt: at, counts: { ...state.counts, toolCalls: 1 } };
    case 'model_failed':
      return { answerIds: [...state.answerIds, event.answerId] };
    case 'cost': {
      const paidFor = event.wasted ?? event.childRunId;
      return paidFor === undefined ? {} : { answerIds: [...state.answerIds, paidFor] };
    }
    case 'repeat_warned':
      return {
        counts: { ...state.counts, warnedAtStep: state.step },
        messages: [...state.messages, { role: 'user', text: event.text }],
      };
    case 'call_pending': {
      const { callId, tool, text } = event;
      const background = {
        step: state.step,
        message: { role: 'tool', callId, tool, ok: true, text },
      } as const;
      return changeCall(state, callId, (call) => ({ ...call, background }));
    }
    case 'pending_closed':
      return changeCall(state, event.callId, (call) => ({
        ...call,
        background: call.background && { ...call.background, closed: true },
      }));
    default:
      return {
        ...changeCall(state, event.callId, (call) => evolveCall(call, event, at)),
        ...tally(state, event),
        ...excuseWait(state, event, at),
      };
  }
}

function startStep(
  state: RunState,
  { step, answerId, text, calls, echo }: BodyOf<'reasoning'>,
): Partial<RunState> {
  const { counts } = state;
  const [before, last] = [pastStepsOf(state), lastStepOf(state)];
  const { name: model, endpoint } = state.model;
  const reply: Message = {
    role: 'assistant',
    model,
    ...(endpoint && { endpoint }),
    text,
    calls,
    ...(echo && { echo }),
  };
  return {
    step,
    answerIds: [...state.answerIds, answerId],
    messages: [...state.messages, reply],
    calls: [...state.calls.filter(isPending), ...calls.map(newCall)],
    pastSteps: last.length > 0 ? [...before, last] : before,
    counts: {
      ...counts,
      toolCalls: counts.toolCalls + calls.length,
      repeats: calls.length === 0 ? 0 : counts.repeats,
    },
  };
}

/** What an event of one call means for the run as a whole. */
function tally(state: RunState, event: CallEvent): Partial<RunState> {
  if (event.type === 'wait_ended' && event.signal)
    return { signalIds: [...state.signalIds, event.signal.id] };
  if (event.type === 'approval_requested')
    return { counts: { ...state.counts, approvals: state.counts.approvals + 1 } };
  if ((event.type === 'approval_decided' || event.type === 'approval_voted') && event.requestId)
    return { answerIds: [...state.answerIds, event.requestId] };
  if (event.type !== 'tool_attempt_failed' && event.type !== 'tool_result') return {};
  const key = toolKey(event.tool);
  const crashes = state.crashes[key] ?? 0;
  if (event.type === 'tool_result')
    return event.ok && crashes > 0 ? { crashes: { ...state.crashes, [key]: 0 } } : {};
  // If several calls of one tool are lost together, that is one crash. It is counted at the last of them.
  const together = state.calls.filter(({ tool, phase }) => tool === event.tool && phase.is === 'running');
  return event.missed && together.length === 1 ? { crashes: { ...state.crashes, [key]: crashes + 1 } } : {};
}

/**
 * The wait for a request to settle does not count toward `loop.timeout`. If several calls wait together, the time is
 * excused once.
 */
function excuseWait(state: RunState, event: CallEvent, at: number): Partial<RunState> | undefined {
  const until =
    event.type === 'tool_settling' ? event.until : event.type === 'approval_decided' && event.notBefore;
  // While the checks wait, the run's clock is stopped.
  if (!until || (state.review.answer && !turnIsOver(state))) return undefined;
  const excused = state.calls.map(({ phase }) =>
    phase.is === 'settling' || phase.is === 'reconciling' ? phase.readyAt : 0,
  );
  const excusedMs = Math.max(0, Date.parse(until) - Math.max(at, ...excused));
  return { active: { ...state.active, ms: state.active.ms - excusedMs } };
}

function changeCall(state: RunState, callId: string, evolved: (call: Call) => Call): Partial<RunState> {
  const isIt = (call: Call): boolean => call.callId === callId;
  const change = (calls: readonly Call[]): readonly Call[] =>
    calls.some(isIt) ? calls.map((call) => (isIt(call) ? evolved(call) : call)) : calls;
  if (!state.calls.some(isIt)) return { pastSteps: state.pastSteps.map(change) };
  return withCalls(state, change(state.calls));
}

/** At the end of a run, so that the conversation holds an answer for every call. */
export function closeCalls(state: RunState, but: readonly { callId: string }[] = []): Partial<RunState> {
  const goesOn = (call: Call): boolean => but.some(({ callId }) => callId === call.callId);
  return withCalls(
    state,
    state.calls.map((call) => (goesOn(call) ? call : answerAtEnd(call))),
  );
}

/** Answers join the conversation together, in the order of the calls, once the last is in. */
function withCalls(state: RunState, all: readonly Call[]): Partial<RunState> {
  if (all.some(holdsStep) || !state.calls.some(holdsStep)) return { calls: all };
  const calls = lastStepOf({ calls: all, step: state.step });
  const before = state.pastSteps.at(-1) ?? [];
  const repeated =
    before.length === calls.length && calls.every((call, index) => isSame(call, before[index]));
  return {
    calls: all,
    messages: [...state.messages, ...calls.map(answerOf).filter((answer) => answer !== undefined)],
    counts: { ...state.counts, repeats: repeated ? state.counts.repeats + 1 : 1 },
  };
}

function answerOf({ phase, background }: Call): ToolMessage | undefined {
  return background?.message ?? (phase.is === 'answered' ? phase.message : undefined);
}

function isSame(call: Call, other: Call | undefined): boolean {
  return (
    other?.tool === call.tool &&
    answerOf(other)?.text === answerOf(call)?.text &&
    hashOf(answerOf(other)?.attachments ?? []) === hashOf(answerOf(call)?.attachments ?? []) &&
    hashOf(other.args) === hashOf(call.args)
  );
}
