// Decisions that need a person.
import {
  approvalIdOf,
  DECISIONS,
  hashOf,
  refuse,
  wellFormed,
  type JsonObject,
  type Refusal,
} from '@belay/contracts';
import { boundNames, withBound } from './arguments.ts';
import type { CommandOf } from './commands.ts';
import type { Draft } from './draft.ts';
import { deadlineOf } from './due.ts';
import { fail } from './ending.ts';
import { answerQuestion, retryTerms } from './question.ts';
import { pendingApprovalOf, type Call, type Person } from './state.ts';

type Deciding = CommandOf<'decide_approval'>;

export function expireApproval(draft: Draft, call: Call, approvalId: string): void {
  draft.emit({ type: 'approval_decided', callId: call.callId, approvalId, decision: 'reject', by: null });
  fail(
    draft,
    call,
    'denied',
    'This call was rejected: it needed approval, and the request expired unanswered.',
  );
}

export function decideApproval(draft: Draft, command: Deciding): Refusal | void {
  const { approvalId, decision, actor, onBehalfOf, note, requestId } = command;
  if (requestId !== undefined && draft.state.answerIds.includes(requestId)) return;
  const call = draft.state.calls.find((it) => pendingApprovalOf(it) === approvalId);
  if (call === undefined || deadlineOf(call) <= draft.now) return notPending(draft, approvalId);
  const edit = command.args && wellFormed(command.args);
  const args = editedArgs(draft, call, edit) && editedArgs(draft, call, command.editVerdict?.args ?? edit);
  const refusal =
    misfit(call, command) ??
    selfApproval(draft, args ? undefined : call.editor, command) ??
    boundEdit(draft, call, edit) ??
    (args && deniedEdit(command));
  if (refusal) return refusal;

  draft.emit({
    type: 'approval_decided',
    callId: call.callId,
    approvalId,
    decision,
    by: actor.name,
    ...(requestId !== undefined && { requestId }),
    ...(actor.keyId !== undefined && { keyId: actor.keyId }),
    ...(onBehalfOf !== undefined && { onBehalfOf }),
    ...(args && { args }),
    ...(args && draft.definition.approvals.separate && { needsAnother: true }),
    ...(note ? { note } : {}),
    ...retryTerms(draft, call, command),
  });
  const noted = note ? ` Their note: ${note}` : '';
  if (decision === 'reject') fail(draft, call, 'denied', `This call was rejected by a person.${noted}`);
  else answerQuestion(draft, call, command, noted);
}

function notPending({ state }: Draft, approvalId: string): Refusal {
  const ordinal = Number(approvalId.split('-')[1]);
  const exists =
    ordinal >= 1 &&
    ordinal <= state.counts.approvals &&
    approvalId === approvalIdOf(state.summary.runId, ordinal);
  return exists
    ? refuse('conflict', `Approval ${approvalId} is already decided, expired or withdrawn.`)
    : refuse('not_found', `There is no approval ${approvalId}.`);
}

function misfit({ phase }: Call, { decision, args, force }: Deciding): Refusal | undefined {
  const kind = phase.is === 'reviewing' ? 'review' : 'uncertain';
  if (!DECISIONS[kind].includes(decision)) {
    return refuse('invalid', `An approval of kind ${kind} takes one of: ${DECISIONS[kind].join(', ')}.`);
  }
  if (force && decision !== 'retry') return refuse('invalid', 'Only `retry` takes `force`.');
  return args && decision !== 'approve'
    ? refuse('invalid', 'Arguments can be edited only when approving.')
    : undefined;
}

/** Refuses people who approve their own request. `retry` counts as approving, because it also lets an effect happen. */
function selfApproval(
  { state, definition }: Draft,
  editor: Person | undefined,
  { decision, actor, onBehalfOf }: Deciding,
): Refusal | undefined {
  if (!definition.approvals.separate || (decision !== 'approve' && decision !== 'retry')) return undefined;
  const { keyId, onBehalfOf: requestedFor } = state.origin;
  const decides = (person: Person): boolean =>
    (person.keyId !== undefined && person.keyId === actor.keyId) ||
    person.names.some((name) => name === actor.name || name === onBehalfOf);
  const other = (than: string): Refusal =>
    refuse('forbidden', `${definition.name} needs approval from someone other than ${than}.`);
  if (decides({ keyId, names: requestedFor === undefined ? [] : [requestedFor] }))
    return other('the requester');
  return editor && decides(editor) ? other('whoever edited the call') : undefined;
}

function deniedEdit({ editVerdict }: Deciding): Refusal | undefined {
  return editVerdict?.result === 'denied'
    ? refuse(
        'unprocessable',
        `The approval is still pending, since this edit would be denied: ${editVerdict.reason}`,
      )
    : undefined;
}

function boundEdit(draft: Draft, call: Call, edit: JsonObject = {}): Refusal | undefined {
  const changed = boundNames(draft.definition, call).find(
    (name) => Object.hasOwn(edit, name) && hashOf([edit[name]]) !== hashOf([call.judgedArgs[name]]),
  );
  return changed === undefined
    ? undefined
    : refuse('unprocessable', `The argument ${changed} is bound and cannot be edited.`);
}

/** The edit with the bound arguments put back, or undefined if that changes nothing. */
function editedArgs(draft: Draft, call: Call, edit: JsonObject | undefined): JsonObject | undefined {
  if (edit === undefined) return undefined;
  const args = withBound(draft.definition, call, edit);
  return hashOf(args) === hashOf(call.judgedArgs) ? undefined : args;
}
