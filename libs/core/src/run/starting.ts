import { hashOf, wellFormed, type Intent, type JsonObject, type Refusal } from '@belay/contracts';
import { attributionOf, idTaken } from '../ownership.ts';
import type { CommandOf } from './commands.ts';
import type { Draft } from './draft.ts';
import { receiveCall, refuseOtherDriver } from './external.ts';
import { inheritanceOf, refuseFork } from './fork.ts';
import type { RunState } from './state.ts';

type IntentBody = {
  intent: string;
  input: JsonObject;
  thread: string | null;
  onBehalfOf: string | null;
  metadata: JsonObject;
};

function bodyOf({ intent, input, thread, onBehalfOf, metadata }: Intent): IntentBody {
  return wellFormed({
    intent,
    input: input ?? {},
    thread: thread ?? null,
    onBehalfOf: onBehalfOf ?? null,
    metadata: metadata ?? {},
  });
}

function intentHashOf({
  intent,
  attachments,
  call,
  fork,
  version,
  reviewWrites,
  retryOf,
}: CommandOf<'start'>): string {
  return hashOf({
    ...bodyOf(intent),
    ...(attachments && { attachments: attachments.map((it) => [it.mediaType, it.hash, it.name ?? null]) }),
    ...(call && { call: wellFormed([call.tool, call.args]) }),
    ...(fork &&
      retryOf === undefined && {
        fork: [fork.origin.summary.runId, fork.seq, fork.model?.toWellFormed(), version, reviewWrites],
      }),
  });
}

/** For a run that already exists: a refusal, unless this is a resend of the intent that started it. */
function refuseOtherIntent(state: RunState, command: CommandOf<'start'>): Refusal | undefined {
  return state.origin.intentHash === intentHashOf(command) ? undefined : idTaken(command.intent.id);
}

export function start(draft: Draft, command: CommandOf<'start'>): Refusal | void {
  const { intent, actor, parent, allowance, memoryKey, traceparent, call, fork, reviewWrites } = command;
  if (draft.state.stage !== 'new') return refuseOtherIntent(draft.state, command);
  const misfit = refuseOtherDriver(draft.definition, call) ?? (fork && refuseFork(draft.state, fork));
  if (misfit && command.undoOf === undefined) return misfit;
  const body = bodyOf(intent);
  const retried = command.retryOf === undefined ? undefined : fork?.origin.summary;
  // A fork repeats its origin's intent, which is then no more the user's than it was there.
  const resultOf = command.resultOf ?? fork?.origin.origin.resultOf;
  const signalIds = command.signalIds ?? fork?.origin.signalIds ?? [];
  draft.emit({
    type: 'run_started',
    definition: draft.definition.name,
    definitionHash: draft.state.pinned.hash,
    requester: actor.name,
    ...attributionOf(actor, body.onBehalfOf),
    intentId: retried?.intentId ?? intent.id,
    intentHash: intentHashOf(command),
    thread: body.thread,
    metadata: body.metadata,
    ...(parent && { parent }),
    ...(allowance && { allowance }),
    ...(memoryKey !== undefined && { memoryKey }),
    ...(command.subject !== undefined && { subject: command.subject }),
    ...(traceparent !== undefined && { traceparent }),
    ...(fork && !retried && { forkedFrom: { runId: fork.origin.summary.runId, seq: fork.seq } }),
    ...(fork?.model !== undefined && { use: fork.model }),
    ...(command.undoOf !== undefined && { undoOf: command.undoOf, undo: command.undo }),
    ...(command.retryOf !== undefined && { retryOf: command.retryOf }),
    ...(command.rollout && { rollout: command.rollout }),
    ...(reviewWrites && { reviewWrites }),
    ...(resultOf && { resultOf }),
    ...(command.precedents && { precedents: command.precedents }),
    ...(signalIds.length > 0 && { signalIds: [...signalIds] }),
  });
  const { attachments } = command;
  draft.emit({
    type: 'user_intent',
    intent: body.intent,
    input: body.input,
    ...(attachments && { attachments }),
  });
  if (fork) draft.emit({ type: 'history_inherited', ...inheritanceOf(draft.state, fork.origin) });
  if (call) receiveCall(draft, call);
}
