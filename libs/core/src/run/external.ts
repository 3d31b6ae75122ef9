// Runs of an `mcp_external` definition: one call, made by an outside client in place of a model.
import { hashOf, refuse, type Definition, type ModelCall, type Refusal } from '@belay/contracts';
import { about, type Draft } from './draft.ts';
import { end, fail, type Ending } from './ending.ts';
import { callIdOf, isOver, mayHaveActed, wasTried, type Call, type RunState } from './state.ts';

/** A call needs a definition that a client drives, and an intent one that a model drives. */
export function refuseOtherDriver({ name, driver }: Definition, call?: ModelCall): Refusal | undefined {
  if ((driver === 'mcp_external') === (call !== undefined)) return undefined;
  return refuse(
    'invalid',
    call
      ? `${name} takes intents, not MCP calls (driver: ${driver}).`
      : `${name} takes no intents (driver: mcp_external); call its tools through /api/mcp.`,
  );
}

export function receiveCall(draft: Draft, { tool, args, invalid }: ModelCall): void {
  draft.emit({ type: 'mcp_tool_call', callId: callIdOf(draft.state, 1, 0), tool, args });
  if (invalid !== undefined) for (const call of draft.state.calls) fail(draft, call, 'invalid', invalid);
}

/** Ends a run whose call has its answer. */
export function answerClient(draft: Draft, call: Call): void {
  const { tool, callId, phase } = call;
  if (phase.is !== 'answered') return;
  if (phase.status === 'ok')
    return end(draft, { status: 'completed', outcome: `${tool} was executed.`, unmet: [], fault: null });
  const ending: Pick<Ending, 'status' | 'fault'> =
    phase.status === 'denied'
      ? { status: 'stopped', fault: 'policy' }
      : { status: 'failed', fault: wasTried(call) ? 'tool' : 'agent' };
  const unmet =
    phase.status === 'unknown' ? `the effect of ${tool} (${callId}) is unknown` : `the call of ${tool}`;
  end(draft, { ...ending, outcome: phase.message.text.replace(/^Error: /m, ''), unmet: [unmet] });
}

/**
 * A signature that is equal for calls that may share a review. Undefined if the run is not at its first review, or may
 * have acted.
 */
export function reviewSignature(state: RunState, now: number): string | undefined {
  const [call] = state.calls;
  if (state.pinned.definition.driver !== 'mcp_external' || call === undefined || state.undo) return undefined;
  const { phase } = call;
  const atReview =
    phase.is === 'reviewing'
      ? now < phase.expiresAt
      : phase.is === 'checking' && state.counts.approvals === 0;
  if (!atReview || isOver(state) || mayHaveActed(call)) return undefined;
  const { definition, thread } = state.summary;
  const within = thread === null ? [] : [thread];
  return hashOf([
    definition,
    state.origin.keyId ?? state.origin.person ?? null,
    call.tool,
    call.args,
    ...within,
  ]);
}

/** Ends a run whose call another run already holds for review. */
export function mergeCall(draft: Draft, call: Call, into: string): void {
  draft.emit({ type: 'mcp_call_merged', ...about(call), into });
  const outcome = `Run ${into} holds an identical call for approval, and answers for this one.`;
  end(draft, { status: 'cancelled', outcome, unmet: [], fault: null });
}
