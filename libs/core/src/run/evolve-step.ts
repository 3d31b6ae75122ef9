// How a step unfolds: the model's reply, then its calls, until each has an answer.
import { hashOf, type BodyOf, type Message, type ToolMessage } from '@belay/contracts';
import { ANSWER_UNMET, answerText, isBlank } from './empty-reply.ts';
import { answerAtEnd, evolveCall, newCall, type CallEvent } from './evolve-call.ts';
import { OUTPUT_UNMET } from './next-move.ts';
import { isOpen, isOver, NO_FINDINGS, toolKey, type Call, type RunState } from './state.ts';

type StepEvent =
  | CallEvent
  | BodyOf<
      | 'model_claimed'
      | 'model_settled'
      | 'model_selected'
      | 'prompt_assembled'
      | 'reasoning'
      | 'mcp_tool_call'
      | 'model_failed'
      | 'cost'
      | 'repeat_warned'
    >;

export function evolveStep(state: RunState, event: StepEvent, at: number): Partial<RunState> {
  switch (event.type) {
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
    case 'mcp_tool_call':
      return { step: 1, calls: [newCall(event)], toolCalls: 1 };
    case 'model_failed':
      return modelFailed(state, event, at);
    case 'cost': {
      const paidFor = event.wasted ?? event.childRunId;
      return paidFor === undefined ? { unbilled: undefined } : { answerIds: [...state.answerIds, paidFor] };
    }
    case 'repeat_warned':
      return { warnedAtStep: state.step, messages: [...state.messages, { role: 'user', text: event.text }] };
    default:
      return Object.assign(changeCall(state, event, at), tally(state, event), excuseWait(state, event, at));
  }
}

function startStep(state: RunState, event: BodyOf<'reasoning'>): Partial<RunState> {
  const { text, calls, echo, usage, usd, output, outputProblem } = event;
  const reply: Message = { role: 'assistant', model: state.model, text, calls, ...(echo && { echo }) };
  const answer = calls.length === 0 ? { text: answerText(state, text), output, outputProblem } : undefined;
  const met = [answer && OUTPUT_UNMET, !(answer && isBlank(answer.text)) && ANSWER_UNMET];
  return {
    step: event.step,
    readOutage: undefined,
    modelError: undefined,
    modelFailures: 0,
    modelTries: 0,
    modelReadyAt: 0,
    answerIds: [...state.answerIds, event.answerId],
    unbilled: { usage, usd },
    messages: [...state.messages, reply],
    answer,
    findings: NO_FINDINGS,
    reviewed: false,
    unmet: state.unmet.filter((name) => !met.includes(name)),
    calls: calls.map(newCall),
    pastSteps: state.calls.length > 0 ? [...state.pastSteps, state.calls] : state.pastSteps,
    toolCalls: state.toolCalls + calls.length,
    repeats: calls.length === 0 ? 0 : state.repeats,
  };
}

function modelFailed(state: RunState, event: BodyOf<'model_failed'>, at: number): Partial<RunState> {
  const { gaveUp, downUntil, returnsTo, kind } = event;
  const givenUp = gaveUp === undefined ? [] : [gaveUp];
  const down = downUntil === undefined ? [] : givenUp.map((use) => ({ use, until: Date.parse(downUntil) }));
  return {
    modelFailures: event.attempt,
    modelError: event.error,
    modelTries: gaveUp === undefined ? state.modelTries + (kind === 'overflow' ? 0 : 1) : 0,
    modelsGivenUp: [...state.modelsGivenUp, ...givenUp].filter((use) => use !== returnsTo),
    modelsDown: [...state.modelsDown, ...down].filter(({ use }) => use !== returnsTo),
    modelReadyAt: event.retryAt === undefined ? at : Date.parse(event.retryAt),
    answerIds: [...state.answerIds, event.answerId],
  };
}

/** What an event of one call means for the run as a whole. */
function tally(state: RunState, event: CallEvent): Partial<RunState> {
  if (event.type === 'approval_requested') return { approvals: state.approvals + 1 };
  if (event.type === 'approval_decided' && event.requestId)
    return { answerIds: [...state.answerIds, event.requestId] };
  if (event.type !== 'tool_attempt_failed' && event.type !== 'tool_result') return {};
  const key = toolKey(event.tool);
  const crashes = state.crashes[key] ?? 0;
  if (event.type === 'tool_result')
    return event.ok && crashes > 0 ? { crashes: { ...state.crashes, [key]: 0 } } : {};
  // Calls of one tool that go down together are one crash, counted at the last of them.
  const together = state.calls.filter(({ tool, phase }) => tool === event.tool && phase.is === 'running');
  return event.missed && together.length === 1 ? { crashes: { ...state.crashes, [key]: crashes + 1 } } : {};
}

/** Waiting for a request to land uses none of `loop.timeout`. Calls that wait together are excused once. */
function excuseWait(state: RunState, event: CallEvent, at: number): Partial<RunState> | undefined {
  const until =
    event.type === 'tool_settling' ? event.until : event.type === 'approval_decided' && event.notBefore;
  if (!until) return undefined;
  const excused = state.calls.map(({ phase }) =>
    phase.is === 'settling' || phase.is === 'reconciling' ? phase.readyAt : 0,
  );
  return { activeMs: state.activeMs - Math.max(0, Date.parse(until) - Math.max(at, ...excused)) };
}

function changeCall(state: RunState, event: CallEvent, at: number): Partial<RunState> {
  const isIt = (call: Call): boolean => call.callId === event.callId;
  const change = (calls: readonly Call[]): readonly Call[] =>
    calls.some(isIt) ? calls.map((call) => (isIt(call) ? evolveCall(call, event, at) : call)) : calls;
  if (!state.calls.some(isIt)) return { pastSteps: state.pastSteps.map(change) };
  const wasClosed = isOver(state) || !state.calls.some(isOpen);
  return wasClosed ? { calls: change(state.calls) } : withCalls(state, change(state.calls));
}

/** At the end of a run, so that the conversation holds an answer for every call. */
export function closeCalls(state: RunState): Partial<RunState> {
  return state.calls.some(isOpen) ? withCalls(state, state.calls.map(answerAtEnd)) : {};
}

/** Answers join the conversation together, in the order of the calls, once the last is in. */
function withCalls(state: RunState, calls: readonly Call[]): Partial<RunState> {
  if (calls.some(isOpen)) return { calls };
  const before = state.pastSteps.at(-1) ?? [];
  const repeated =
    before.length === calls.length && calls.every((call, index) => isSame(call, before[index]));
  return {
    calls,
    messages: [...state.messages, ...calls.map(answerOf).filter((answer) => answer !== undefined)],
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
