// Decisions about a call whose effect is unknown.
import { hashOf, LIMITS, shorten, type ToolOutcome } from '@belay/contracts';
import { givenArgs } from './arguments.ts';
import { askAboutEffect, requestApproval } from './asking.ts';
import type { CommandOf } from './commands.ts';
import { about, iso, type Draft } from './draft.ts';
import { fail } from './ending.ts';
import { mayHaveLandedUnheard, settleTime, settlingOf } from './settling.ts';
import { resultFields } from './shown.ts';
import { findCall, toolOf, type Call } from './state.ts';
import { nextLook } from './timing.ts';

/** The pause between readings doubles up to this, or up to a tenth of a long wait. */
const LONGEST_PAUSE_MS = 30_000;

export function triesOf({ attempts, tool }: Call): number {
  return attempts.filter((attempt) => attempt.tool === tool && !attempt.unstarted).length;
}

export function hasTriesLeft(draft: Draft, call: Call): boolean {
  return triesOf(call) < toolOf(draft.definition, call.tool).attempts;
}

export function doubt(draft: Draft, call: Call, error: string): void {
  const reason = `It is unknown whether ${call.tool} took effect. ${error}`;
  if (!toolOf(draft.definition, call.tool).reconcile) return askAboutEffect(draft, call, reason);
  const reconcileAt = iso(Math.max(draft.now, ...call.attempts.map(({ deadline }) => deadline)));
  draft.emit({ type: 'tool_uncertain', ...about(call), reason, reconcileAt });
}

/** After a sure failure: the fallback tool, or else the model. The loader rules out cycles of fallbacks. */
export function fallBack(draft: Draft, call: Call, error: string): void {
  if (call.settles !== undefined) return fail(draft, call, 'ended', error);
  const { fallback } = toolOf(draft.definition, call.tool);
  if (fallback === undefined) return fail(draft, call, 'failed', error);
  // The fallback has defaults and transforms of its own.
  const args = givenArgs(draft.definition, call);
  const differ = hashOf(args) !== hashOf(call.judgedArgs);
  draft.emit({
    type: 'fallback_selected',
    callId: call.callId,
    tool: fallback,
    error,
    ...(differ && { args }),
  });
}

export function settleCall(draft: Draft, { callId, attempt }: CommandOf<'settle_call'>): void {
  const call = findCall(draft.state, callId);
  if (call?.attempts.length !== attempt || settleTime(draft.state, call) > draft.now) return;
  draft.emit({ type: 'tool_settled', ...about(call) });
  if (call.phase.is === 'settling' && mayHaveLandedUnheard(call)) {
    const reason = `${call.tool} may have taken effect since the decision to retry it, and no reply could have reached Belay. It can no longer land, so look once more.`;
    requestApproval(draft, call, 'uncertain', reason);
  }
}

export function recordReconciliation(
  draft: Draft,
  call: Call,
  read: ToolOutcome,
  happened: boolean | undefined,
): void {
  if (read.status !== 'ok' || happened === undefined) {
    const why =
      read.status === 'ok'
        ? 'Its `happened` could not be evaluated.'
        : shorten(read.error, LIMITS.errorLength);
    const reason = `It is unknown whether ${call.tool} took effect, and its reconciler could not tell. ${why}`;
    return requestApproval(draft, call, 'uncertain', reason);
  }
  const settling = settlingOf(draft.state, call);
  if (!happened && settling) {
    const longestMs = Math.max(LONGEST_PAUSE_MS, settling.spanMs / 10);
    const again = nextLook(draft.now, call.attempts.at(-1)?.deadline ?? draft.now, longestMs);
    return draft.emit({ type: 'tool_settling', ...about(call), until: iso(Math.min(again, settling.at)) });
  }
  const retry = !happened && call.settles === undefined && hasTriesLeft(draft, call);
  draft.emit({ type: 'tool_reconciled', ...about(call), happened, retry });
  if (happened) {
    const note = 'The reply was lost, but a check found that the call took effect.';
    const tool = toolOf(draft.definition, call.tool);
    // A reading tends to hold what the tool's own `select` would have kept from the model.
    const unselected = tool.select === undefined ? undefined : { note };
    const fields = resultFields(tool, {
      result: { note, found: read.result },
      selected: read.selected === undefined ? unselected : { note, found: read.selected },
    });
    draft.emit({ type: 'tool_result', ...about(call), ok: true, ...fields });
  } else if (!retry) {
    fallBack(
      draft,
      draft.current(call),
      'The reply was lost, and a check found that the call had no effect.',
    );
  }
}
