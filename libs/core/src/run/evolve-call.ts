// The life of one tool call, as its events tell it.
import { asText, READ_SKILL, type BodyOf, type ProposedCall, type RunEventBody } from '@belay/contracts';
import { readable } from '../log/spill.ts';
import { answer } from './call-answer.ts';
import { approved, asked, whileReviewing, withoutVotes } from './evolve-approval.ts';
import { lookupOf } from './shown.ts';
import { mayHaveLandedUnheard } from './settling.ts';
import { LEDGER, mayHaveActed, type Attempt, type Call, type Phase } from './state.ts';
import { openWaitOf } from './summary.ts';
import { GRANT_LIFE_MS } from './timing.ts';

export type CallEvent = Exclude<
  Extract<RunEventBody, { callId: string }>,
  { type: 'mcp_tool_call' | 'undo_proposed' | 'undo_doubted' | 'call_pending' | 'pending_closed' }
>;

const DECIDING = { is: 'deciding' } as const;

export function newCall({ callId, tool, args }: ProposedCall): Call {
  return {
    callId,
    tool,
    isFallback: false,
    args,
    judgedArgs: args,
    phase: { is: 'checking' },
    round: 1,
    needs: [],
    lookups: {},
    approval: undefined,
    holds: [],
    attempts: [],
    settled: 0,
    readings: 0,
    notices: [],
  };
}

export function recheck(call: Call): Call {
  return { ...call, phase: { is: 'checking' }, round: call.round + 1, needs: [], lookups: {} };
}

export function evolveCall(call: Call, event: CallEvent, at: number): Call {
  if (call.phase.is === 'answered') return afterAnswer(call, call.phase, event);
  switch (event.type) {
    case 'lookup_requested':
      return { ...call, needs: [...call.needs, event.name] };
    case 'tool_read':
      return event.purpose === 'lookup'
        ? { ...call, lookups: { ...call.lookups, [event.name]: lookupOf(event) } }
        : call;
    case 'permission_check':
      return judged(call, event, at);
    case 'approval_requested':
      return { ...call, phase: asked(event) };
    case 'approval_voted':
    case 'message_arrived':
      return whileReviewing(call, event, at);
    case 'approval_decided':
      return decided(call, event, at);
    case 'approval_withdrawn':
    case 'mcp_call_merged':
    case 'wait_ended':
      return { ...call, phase: DECIDING };
    case 'grant_lapsed':
      return recheck(call);
    case 'tool_called':
      return claimed(call, event, at);
    case 'arguments_parsed':
      return reparsed(call, event);
    case 'child_waiting':
      return { ...call, phase: { is: 'delegated', waitingFor: event.waitingFor, confirm: event.confirm } };
    case 'wait_started':
      return {
        ...call,
        phase: { is: 'delegated', waitingFor: event.event ? 'event' : 'time', wait: openWaitOf(event) },
      };
    case 'tool_attempt_failed':
      return setBack(call, event, at);
    case 'tool_uncertain':
      if (event.reconcileAt === undefined) return { ...call, phase: DECIDING };
      return { ...call, phase: { is: 'reconciling', readyAt: Date.parse(event.reconcileAt) } };
    case 'tool_settling':
      return readAgain(call, Date.parse(event.until));
    case 'tool_unanswered':
      return withAttempt(call, event.attempt, { unanswered: true });
    case 'tool_settled':
      return settled(call, at);
    case 'effect_repeated':
      return call;
    case 'tool_reconciled':
      if (event.happened) return call;
      return event.retry ? recheck(ruleOut(call)) : ruleOut(call);
    case 'fallback_selected':
      return fellBack(call, event);
    case 'tool_result':
      return resulted(handedBack(call, event, at), event);
  }
}

/** The model keeps the answer that it was given. Later events change only what the call is known to have done. */
function afterAnswer(call: Call, phase: Extract<Phase, { is: 'answered' }>, event: CallEvent): Call {
  if (event.type === 'tool_result') return resulted(call, event);
  if (event.type === 'tool_attempt_failed') return withAttempt(call, event.attempt, { fate: 'unknown' });
  if (event.type === 'tool_settling') return { ...call, phase: { ...phase, delaysChecks: true } };
  if (event.type === 'tool_settled') return { ...call, settled: call.attempts.length };
  if (event.type !== 'approval_decided' && event.type !== 'approval_withdrawn') return call;
  const closed = { ...phase, approvalId: undefined };
  // An early `retry` proves nothing, and after the run's end nobody can be asked again.
  const noEffect = event.type === 'approval_decided' && event.decision === 'retry' && !event.notBefore;
  if (!noEffect) return { ...call, phase: closed };
  return {
    ...call,
    phase: closed,
    attempts: call.attempts.map((it) =>
      it.fate === 'ok' || it.fate === 'failed' ? it : { ...it, fate: 'ruled_out' },
    ),
  };
}

function claimed(call: Call, event: BodyOf<'tool_called'>, since: number): Call {
  const { tool, claimant, idempotencyKey } = event;
  const deadline = Date.parse(event.deadline);
  const attempt: Attempt = {
    tool,
    claimant,
    idempotencyKey,
    since,
    deadline,
    holds: call.holds,
    fate: 'running',
  };
  const phase: Phase =
    claimant === LEDGER ? { is: 'delegated', waitingFor: null } : { is: 'running', deadline };
  return { ...call, phase, attempts: [...call.attempts, attempt] };
}

function setBack(
  call: Call,
  { attempt, effect, settlesAt, retryAt }: BodyOf<'tool_attempt_failed'>,
  at: number,
): Call {
  const failed = withAttempt(call, attempt, {
    fate: effect === 'none' ? 'failed' : 'unknown',
    ...(settlesAt !== undefined && { since: at, settlesAt: Date.parse(settlesAt) }),
  });
  if (retryAt === undefined) return failed;
  // If the pause outlasts the grant, the call goes back to the guard: what was allowed then may not be allowed now.
  const readyAt = Date.parse(retryAt);
  return { ...failed, phase: { is: 'granted', readyAt, lapsesAt: Math.max(readyAt, at + GRANT_LIFE_MS) } };
}

function settled(call: Call, at: number): Call {
  const next = { ...call, settled: call.attempts.length };
  if (call.phase.is === 'reconciling') return readAgain(next, at);
  if (call.phase.is !== 'settling') return next;
  return mayHaveLandedUnheard(call) ? { ...next, phase: DECIDING } : recheck(ruleOut(next));
}

function readAgain(call: Call, readyAt: number): Call {
  return { ...call, phase: { is: 'reconciling', readyAt }, readings: call.readings + 1 };
}

function judged(call: Call, event: BodyOf<'permission_check'>, at: number): Call {
  if (event.undoesEdit && call.edit) {
    const undone = `the edit by ${call.edit.by} was denied: ${event.reason}`;
    return { ...recheck(call), ...call.edit.before, approval: undefined, edit: undefined, undone };
  }
  const judgedArgs = event.args ?? call.args;
  if (event.result !== 'allowed') return { ...call, judgedArgs, sources: event.sources, phase: DECIDING };
  // An earlier attempt may have used the earlier holds.
  const holds = [...(mayHaveActed(call) ? call.holds : []), ...(event.holds ?? [])];
  return { ...call, judgedArgs, holds, phase: { is: 'granted', readyAt: at, lapsesAt: at + GRANT_LIFE_MS } };
}

function reparsed(call: Call, { attempt, given, args }: BodyOf<'arguments_parsed'>): Call {
  const attempts = call.attempts.map((it, index): Attempt =>
    index + 1 === attempt ? { ...it, fate: 'failed', unstarted: true } : it,
  );
  // New arguments may spend other amounts. The old holds are dropped so that they do not block the new, unless an
  // attempt may have used them.
  const holds = mayHaveActed({ ...call, attempts }) ? call.holds : [];
  return { ...recheck(call), attempts, holds, parsed: { given, args } };
}

function decided(call: Call, event: BodyOf<'approval_decided'>, at: number): Call {
  const { decision, notBefore, by, note } = event;
  if (notBefore !== undefined)
    return { ...withoutVotes(call), phase: { is: 'settling', readyAt: Date.parse(notBefore) } };
  if (decision === 'retry') return recheck(ruleOut(withoutVotes(call)));
  if (decision === 'approve') return { ...recheck(call), ...approved(call, event, at) };
  if (decision !== 'reject') return { ...call, phase: DECIDING };
  const fate = by === null ? 'expired' : 'rejected';
  return { ...call, phase: DECIDING, rejection: { fate, ...(note && { note }) } };
}

/** The fallback inherits the bound arguments, but no approval, no hold, and no doubt about a read. */
function fellBack(call: Call, { tool, error, args }: BodyOf<'fallback_selected'>): Call {
  const notices = [...call.notices, `${call.tool} failed, so ${tool} was called instead. ${error}`];
  return {
    ...recheck(ruleOut(call)),
    tool,
    isFallback: true,
    replaced: [...(call.replaced ?? []), { tool: call.tool, args: call.judgedArgs }],
    args: args ?? call.judgedArgs,
    parsed: undefined,
    approval: undefined,
    confirmation: undefined,
    edit: undefined,
    holds: [],
    notices,
  };
}

/** What a child run leaves to its parent, besides its answer. */
function handedBack(call: Call, { precedents, settlesAt }: BodyOf<'tool_result'>, at: number): Call {
  const next = precedents ? { ...call, precedents } : call;
  if (settlesAt === undefined) return next;
  return withAttempt(next, call.attempts.length, { since: at, settlesAt: Date.parse(settlesAt) });
}

function resulted(call: Call, event: BodyOf<'tool_result'>): Call {
  const learnt = {
    fate: event.ok ? 'ok' : 'failed',
    ...(event.holds && { lateHolds: event.holds }),
  } as const;
  const known = event.attempt === undefined ? call : withAttempt(call, event.attempt, learnt);
  if (event.late && event.ok && !call.lateResult)
    return { ...known, lateResult: { result: readable(event.result ?? null).result } };
  if (event.late) return known;
  // A skill is instructions.
  const isSkill = event.tool === READ_SKILL && call.attempts.at(-1)?.claimant === LEDGER;
  const isData = !isSkill && (event.ok || event.cause === 'failed');
  if (event.ok) {
    const { result, text } = readable(event.result ?? null);
    const shown = event.shown === undefined ? text : asText(event.shown);
    const overtook = event.tool === call.tool ? [] : [`This is the late result of ${event.tool} itself.`];
    const notices = [...call.notices, ...overtook];
    const attachments = event.selected ? undefined : event.attachments;
    return answer({ ...known, tool: event.tool, notices }, 'ok', result, shown, { attachments, isData });
  }
  if (event.effect) {
    const heard =
      event.cause === 'abandoned' ? known : withAttempt(known, known.attempts.length, { finished: true });
    return answer(heard, 'unknown', null, `Error: ${event.error}`, { inDoubt: true, isData });
  }
  const isRefused = event.cause === 'denied' || event.cause === 'withdrawn';
  const status = isRefused ? 'denied' : event.cause === 'abandoned' ? 'unknown' : 'failed';
  const marked = event.cause === 'withdrawn' ? { ...known, withdrawn: true as const } : known;
  return answer(marked, status, null, `Error: ${event.error}`, { isData });
}

function withAttempt(call: Call, attempt: number, change: Partial<Attempt>): Call {
  return {
    ...call,
    attempts: call.attempts.map((it, index) => (index + 1 === attempt ? { ...it, ...change } : it)),
  };
}

function ruleOut(call: Call): Call {
  return {
    ...call,
    attempts: call.attempts.map((it) => (it.fate === 'unknown' ? { ...it, fate: 'ruled_out' } : it)),
  };
}
