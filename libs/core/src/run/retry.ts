// When a run may be retried, and the point that its retry goes on from. fork.ts copies that point.
import { asText, named, refuse, type Message, type Refusal } from '@belay/contracts';
import { isInDoubt, isWrite, standingOf } from '../conversation/contribution.ts';
import { answer } from './call-answer.ts';
import { childrenOf } from './children.ts';
import { allCalls, isOver, turnIsOver, type Call, type RunState } from './state.ts';
import { changedWorkspace } from './workspace.ts';

/** `descendants` are the run's child runs, at any depth. */
export function refuseRetry(run: RunState, descendants: readonly RunState[]): Refusal | undefined {
  const why = unfitness(run) ?? [run, ...descendants].map((it) => obstacleIn(it, run)).find(Boolean);
  return why === undefined
    ? undefined
    : refuse('conflict', `Run ${run.summary.runId} cannot be retried: ${why}.`);
}

function unfitness(run: RunState): string | undefined {
  const { status, parentRunId, undoOf } = run.summary;
  if (parentRunId !== null) return `it is a child run; retry its parent, ${parentRunId}`;
  if (run.pinned.definition.driver === 'mcp_external')
    return 'it is a call over MCP, which only its caller can make again';
  if (undoOf !== undefined) return `it is the undo of run ${undoOf}`;
  if (status !== 'failed' && status !== 'stopped')
    return `it ${turnIsOver(run) ? `ended as ${status}` : `is ${status}`}, and has neither failed nor stopped`;
  return changedWorkspace(run) ? 'its commands changed a workspace, which no other run can use' : undefined;
}

function obstacleIn(member: RunState, run: RunState): string | undefined {
  const { runId } = member.summary;
  const undo = member.sequels.findLast(({ kind }) => kind === 'undo');
  const who = member === run ? 'it' : `its child run ${runId}`;
  if (undo) return `${who} was undone by run ${undo.sequelId}`;
  if (!isOver(member)) return `${who} still has work under way; ask again shortly`;
  // A call that started a child is in doubt only as far as that child's own writes are.
  const doubt = allCalls(member).find(
    (call) => isUnknown(member, call) && childrenOf(member, call).length === 0,
  );
  if (doubt === undefined) return undefined;
  const approvalId = doubt.phase.is === 'answered' ? doubt.phase.approvalId : undefined;
  const advice = approvalId === undefined ? '' : `; answer the approval ${approvalId} first`;
  return `the effect of ${doubt.tool} (${doubt.callId}) is unknown${advice}`;
}

function isUnknown(run: RunState, call: Call): boolean {
  return isWrite(run, call) && isInDoubt(call) && call.lateResult === undefined;
}

/**
 * The run as its end left it, with what has been learnt of its writes since. The end answered every call, so the last
 * step is whole, and a write that succeeded in it is kept. Only a final answer that was not accepted is taken back.
 */
export function retryPointOf(run: RunState): RunState {
  const calls = allCalls(run).map((call) => asLearnt(run, call));
  const answers = new Map(calls.map(({ callId, phase, background }) => [callId, !background && phase]));
  const messages = run.messages.map((message): Message => {
    const phase = message.role === 'tool' && answers.get(message.callId);
    return phase && phase.is === 'answered' ? phase.message : message;
  });
  const hasAnswer = run.review.answer !== undefined;
  return {
    ...run,
    calls: [],
    pastSteps: [calls],
    messages: hasAnswer && messages.at(-1)?.role === 'assistant' ? messages.slice(0, -1) : messages,
    review: { ...run.review, answer: undefined, reviewed: run.review.reviewed || hasAnswer },
  };
}

function asLearnt(run: RunState, call: Call): Call {
  const { phase } = call;
  const { status, result } = standingOf(call, isWrite(run, call));
  if (phase.is !== 'answered' || status === phase.status) return call;
  if (status === 'denied') return { ...call, phase: { ...phase, status } };
  if (status !== 'ok') return answer(call, status, null, 'Error: This call had no effect.');
  // Only an executor applies `select`, and the model must read no more than that would show.
  const isShown = result !== null && named(run.pinned.definition.tools, call.tool)?.select === undefined;
  return answer(call, 'ok', result, isShown ? asText(result) : 'This call took effect.', { isData: isShown });
}
