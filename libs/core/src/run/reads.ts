// Decisions about the reads that a definition names: lookups, reconcilers, context sources and checks.
import {
  hashOf,
  LIMITS,
  named,
  shorten,
  TOO_LARGE,
  type Json,
  type ReadTask,
  type ToolOutcome,
} from '@belay/contracts';
import type { CommandOf } from './commands.ts';
import { recordReconciliation } from './doubt.ts';
import { iso, type Draft } from './draft.ts';
import { end } from './ending.ts';
import { isReadOutage, nextTryAt } from './outages.ts';
import { findCall } from './state.ts';
import { awaitedTask } from './tasks.ts';

type Reading = CommandOf<'record_read'>;

export function recordRead(draft: Draft, given: Reading): void {
  const reading = { ...given, outcome: asEvidence(given.outcome) };
  const task = awaitedTask(draft.state, reading.taskId);
  if (task?.kind !== 'read_requested' || waitOut(draft, task, reading.outcome)) return;
  if (task.purpose === 'context') recordSource(draft, task, reading);
  else if (task.purpose === 'verify') recordCheck(draft, task, reading);
  else recordForCall(draft, { ...task, purpose: task.purpose }, reading);
}

/** An expression would take the sentence that stands for a result that was not kept as the result itself. */
function asEvidence(outcome: ToolOutcome): ToolOutcome {
  const isLost = outcome.status === 'ok' && outcome.result === TOO_LARGE;
  return isLost ? { status: 'failed', error: TOO_LARGE, transient: false } : outcome;
}

/** Puts the read off if it met an outage, and says whether it did. */
function waitOut(draft: Draft, task: ReadTask, outcome: ToolOutcome): boolean {
  const { purpose, name, tool = '' } = task;
  if (outcome.status === 'ok' || purpose === 'reconcile' || !isReadOutage(draft.definition, task, outcome))
    return false;
  const attempt = (draft.state.context.readOutage?.failures ?? 0) + 1;
  const retryAt = nextTryAt(draft, attempt, outcome.retryAfterMs);
  if (retryAt === undefined) return false;
  const error = shorten(outcome.error, LIMITS.errorLength);
  draft.emit({ type: 'read_failed', purpose, name, tool, attempt, error, retryAt: iso(retryAt) });
  return true;
}

function answerOf(outcome: ToolOutcome): { ok: true; result: Json } | { ok: false; error: string } {
  if (outcome.status === 'ok') return { ok: true, result: outcome.result };
  return { ok: false, error: shorten(outcome.error, LIMITS.errorLength) };
}

function shownOf(outcome: ToolOutcome): { shown?: Json } {
  return outcome.status === 'ok' && outcome.selected !== undefined ? { shown: outcome.selected } : {};
}

function recordForCall(
  draft: Draft,
  { callId = '', tool = '', purpose, name }: ReadTask & { purpose: 'lookup' | 'reconcile' },
  { args, outcome, happened }: Reading,
): void {
  const call = findCall(draft.state, callId);
  // A reading from before the deadline proves nothing: the request may still have been on its way.
  if (call === undefined || (call.phase.is === 'reconciling' && draft.now < call.phase.readyAt)) return;
  draft.emit({ type: 'tool_read', callId, tool, purpose, name, args, ...answerOf(outcome) });
  if (purpose === 'reconcile') recordReconciliation(draft, call, outcome, happened);
}

function recordSource(draft: Draft, { name, tool = '' }: ReadTask, { args, outcome }: Reading): void {
  const answer = answerOf(outcome);
  const before = draft.state.context.sources[name];
  const unchanged = answer.ok && before?.ok && hashOf([before.result]) === hashOf([answer.result]);
  const found = unchanged ? { ok: true, unchanged } : { ...answer, ...shownOf(outcome) };
  draft.emit({ type: 'source_read', name, tool, args, ...found });
  if (answer.ok || named(draft.definition.context ?? [], name)?.optional) return;
  const why = `The context source ${name} could not be read: ${answer.error}`;
  end(draft, { status: 'failed', outcome: why, unmet: [`the context source ${name}`], fault: 'tool' });
}

/** A check that could not be made has not passed. */
function recordCheck(
  draft: Draft,
  { name, tool }: ReadTask,
  { args, outcome, happened, skipped }: Reading,
): void {
  const about = { type: 'verification', name, step: draft.state.step } as const;
  if (skipped) return draft.emit({ ...about, passed: true, skipped });
  const { ok, ...found } = answerOf(outcome);
  const read = tool === undefined ? (ok ? {} : found) : { tool, args, ...found, ...shownOf(outcome) };
  draft.emit({ ...about, passed: ok && happened === true, ...read });
}
