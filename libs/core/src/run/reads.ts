// Decisions about the reads that a definition names: lookups, reconcilers, context sources and checks.
import { hashOf, LIMITS, named, shorten, type Json, type ReadTask, type ToolOutcome } from '@belay/contracts';
import { recordReconciliation } from './attempts.ts';
import type { CommandOf } from './commands.ts';
import type { Draft } from './draft.ts';
import { end } from './ending.ts';
import { findCall } from './state.ts';
import { awaitedTask } from './tasks.ts';

type Reading = CommandOf<'record_read'>;

export function recordRead(draft: Draft, reading: Reading): void {
  const task = awaitedTask(draft.state, reading.taskId);
  if (task?.kind !== 'read_requested') return;
  if (task.purpose === 'context') recordSource(draft, task, reading);
  else if (task.purpose === 'verify') recordCheck(draft, task, reading);
  else recordForCall(draft, { ...task, purpose: task.purpose }, reading);
}

function answerOf(outcome: ToolOutcome): { ok: true; result: Json } | { ok: false; error: string } {
  if (outcome.status === 'ok') return { ok: true, result: outcome.result };
  return { ok: false, error: shorten(outcome.error, LIMITS.errorLength) };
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
  const before = draft.state.sources[name];
  const unchanged = answer.ok && before?.ok && hashOf([before.result]) === hashOf([answer.result]);
  draft.emit({ type: 'source_read', name, tool, args, ...(unchanged ? { ok: true, unchanged } : answer) });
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
  const read = tool === undefined ? (ok ? {} : found) : { tool, args, ...found };
  draft.emit({ ...about, passed: ok && happened === true, ...read });
}
