// What an outside client is told of its call.
import type { EventOf, McpAnswer, RunEvent } from '@belay/contracts';
import { awaitedInWords } from './background.ts';
import { awaitsWorld, isOver, mayHaveActed, toolOf, wasTried, type Call, type RunState } from './state.ts';

type Wait = Omit<Extract<McpAnswer, { status: 'pending' }>, 'status' | 'runId'>;

const WHAT_NEXT = 'Do not send it again: belay_get_call gives the outcome.';

/** The success among a run's events. One that came after the run's end counts too, since the effect is real. */
export function successIn(events: readonly RunEvent[]): EventOf<'tool_result'> | undefined {
  return events.filter((event) => event.type === 'tool_result').find(({ ok }) => ok);
}

/** The field of a success that the client is given. */
export function answerField(
  { pinned }: RunState,
  { tool, shown }: EventOf<'tool_result'>,
): 'result' | 'shown' {
  return toolOf(pinned.definition, tool).select !== undefined && shown !== undefined ? 'shown' : 'result';
}

/** A result that is kept by reference is given as its event has it. */
export function clientAnswer(state: RunState, call: Call, events: readonly RunEvent[]): McpAnswer {
  const { runId, outcome, fault } = state.summary;
  const success = successIn(events);
  if (success) {
    const field = answerField(state, success);
    const result = success[field] ?? null;
    const notices = [
      ...call.notices,
      ...(field === 'shown' || success.text === undefined ? [] : [success.text]),
    ];
    return { status: 'executed', runId, result, ...(notices.length > 0 && { notices }) };
  }
  if (!isOver(state)) return pendingAnswer(runId, waitOf(state, call, events));
  const status = wasTried(call) || fault === 'tool' || fault === 'runtime' ? 'failed' : 'refused';
  const endedInDoubt = events.some((event) => event.type === 'run_ended' && event.unknown.length > 0);
  const doubt = endedInDoubt && mayHaveActed(call) ? ' It is unknown whether the call took effect.' : '';
  return { status, runId, reason: `${outcome}${doubt}` };
}

export function pendingAnswer(runId: string, wait: Wait): McpAnswer {
  return { status: 'pending', runId, ...wait, reason: `${wait.reason} ${WHAT_NEXT}` };
}

function waitOf({ haltId }: RunState, call: Call, events: readonly RunEvent[]): Wait {
  const { phase } = call;
  if (phase.is === 'reviewing') {
    const why = events.findLast((event) => event.type === 'approval_requested')?.reason;
    return {
      waitingFor: 'approval',
      reason: `Belay performs this call once a person approves it (${why}).`,
      approvalId: phase.approvalId,
      expiresAt: new Date(phase.expiresAt).toISOString(),
    };
  }
  if (phase.is === 'uncertain') {
    const reason = 'It is unknown whether this call took effect, and a person has been asked.';
    return { waitingFor: 'confirmation', reason, approvalId: phase.approvalId };
  }
  if (phase.is === 'reconciling' || phase.is === 'settling') {
    const reason = 'It is unknown whether this call took effect, and Belay is finding out.';
    return { waitingFor: 'confirmation', reason };
  }
  if (haltId !== undefined)
    return { waitingFor: 'halt', reason: 'This call is halted, and goes on once the halt is lifted.' };
  if (phase.is === 'delegated' && phase.waitingFor !== null) {
    const { waitingFor, wait } = phase;
    if (wait)
      return { waitingFor, reason: `This call waits ${awaitedInWords(call)}.`, expiresAt: wait.until };
    const awaited = awaitsWorld(call) ? awaitedInWords(call) : 'for a person';
    return { waitingFor, reason: `The agent that this call started waits ${awaited}.` };
  }
  return { waitingFor: 'result', reason: 'This call is still under way.' };
}
