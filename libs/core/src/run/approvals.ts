// Decisions that need a person.
import {
  approvalIdOf,
  DECISIONS,
  hashOf,
  refuse,
  shorten,
  wellFormed,
  type BodyOf,
  type JsonObject,
  type Refusal,
} from '@belay/contracts';
import { attributionOf, isSamePerson, requesterOf } from '../ownership.ts';
import { boundNames, withBound } from './arguments.ts';
import type { CommandOf } from './commands.ts';
import type { Draft } from './draft.ts';
import { deadlineOf } from './due.ts';
import { fail } from './ending.ts';
import { awaitsCustomer, unseenMessage } from './later-messages.ts';
import { answerQuestion, retryTerms } from './question.ts';
import { pendingApprovalOf, type Call, type Person } from './state.ts';
import { areMet, ballotOf, barOf, hasVoted, mayCount } from './votes.ts';

type Deciding = CommandOf<'decide_approval'>;

export function expireApproval(draft: Draft, call: Call, approvalId: string): void {
  draft.emit({ type: 'approval_decided', callId: call.callId, approvalId, decision: 'reject', by: null });
  fail(
    draft,
    call,
    'denied',
    awaitsCustomer(call)
      ? 'This call was not made: the customer did not confirm it in time.'
      : 'This call was rejected: it needed approval, and the request expired unanswered.',
  );
}

export function decideApproval(draft: Draft, command: Deciding): Refusal | void {
  const { approvalId, requestId } = command;
  if (requestId !== undefined && draft.state.answerIds.includes(requestId)) return;
  const call = draft.state.calls.find((it) => pendingApprovalOf(it) === approvalId);
  if (call === undefined || deadlineOf(call) <= draft.now) return notPending(draft, approvalId);
  const edit = command.args && wellFormed(command.args);
  const args = editedArgs(draft, call, edit) && editedArgs(draft, call, command.editVerdict?.args ?? edit);
  const refusal =
    misfit(call, command) ??
    outsider(draft, call, command) ??
    (awaitsCustomer(call) ? undefined : selfApproval(draft, args ? undefined : call.editor, command)) ??
    boundEdit(draft, call, edit) ??
    (args && (lockedEdit(draft, call, args) ?? deniedEdit(command))) ??
    unseenMessage(call, command);
  if (refusal) return refusal;

  const { phase, callId } = call;
  if (command.decision === 'approve' && !args && phase.is === 'reviewing' && phase.quorums) {
    const { votes = [] } = phase;
    if (hasVoted(votes, command.actor)) return;
    const ballot = ballotOf(draft.state, command.actor);
    if (!areMet(phase.quorums, [...votes, ballot]))
      return draft.emit({ type: 'approval_voted', callId, ...signed(command), ...ballot });
  }
  recordDecision(draft, call, command, args);
}

/** What a vote and a decision both say. */
function signed({
  approvalId,
  actor,
  requestId,
  onBehalfOf,
  note,
  seen,
  later,
}: Deciding): Omit<BodyOf<'approval_voted'>, 'type' | 'callId' | 'roles'> {
  return {
    approvalId,
    by: actor.name,
    ...(requestId !== undefined && { requestId }),
    ...attributionOf(actor, onBehalfOf),
    ...(note ? { note } : {}),
    ...(seen !== undefined && later?.newest !== undefined && { seen }),
  };
}

function recordDecision(draft: Draft, call: Call, command: Deciding, args: JsonObject | undefined): void {
  const { decision, actor, note, editVerdict } = command;
  const { separate } = draft.definition.approvals;
  const isVote = decision === 'approve' && !(args && separate) && mayCount(draft.state, call, actor);
  draft.emit({
    type: 'approval_decided',
    callId: call.callId,
    decision,
    ...signed(command),
    ...(isVote && ballotOf(draft.state, actor)),
    ...(args && { args }),
    ...(args && separate && { needsAnother: true }),
    ...(args && !separate && (editVerdict?.quorums ?? editVerdict?.confirm) && { needsMore: true }),
    ...retryTerms(draft, call, command),
  });
  const noted = note ? ` Their note: ${note}` : '';
  if (decision !== 'reject') return answerQuestion(draft, call, command, noted);
  const who = awaitsCustomer(call)
    ? 'The customer declined this call.'
    : 'This call was rejected by a person.';
  fail(draft, call, 'denied', `${who}${noted}`);
}

function outsider(
  { state, definition }: Draft,
  { phase }: Call,
  { actor, ownsThread }: Deciding,
): Refusal | undefined {
  if (phase.is !== 'reviewing' || (phase.confirm && ownsThread)) return undefined;
  const bar = barOf({ ...phase, definition: definition.name, requester: requesterOf(state) }, actor);
  return bar === undefined ? undefined : refuse('forbidden', bar);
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

function misfit(call: Call, { decision, args, force }: Deciding): Refusal | undefined {
  const kind = call.phase.is !== 'reviewing' ? 'uncertain' : call.phase.confirm ? 'confirm' : 'review';
  if (!DECISIONS[kind].includes(decision)) {
    return refuse('invalid', `An approval of kind ${kind} takes one of: ${DECISIONS[kind].join(', ')}.`);
  }
  if (force && decision !== 'retry') return refuse('invalid', 'Only `retry` takes `force`.');
  if (args && kind === 'confirm') return refuse('invalid', 'A call is confirmed as it is, with no `args`.');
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
  const { keyId, person, onBehalfOf: requestedFor } = state.origin;
  const decides = (one: Person): boolean =>
    (one.keyId !== undefined && one.keyId === actor.keyId) ||
    (one.person !== undefined && isSamePerson({ name: one.names[0] ?? '', person: one.person }, actor)) ||
    one.names.some((name) => name === actor.name || name === onBehalfOf);
  const other = (than: string): Refusal =>
    refuse('forbidden', `${definition.name} needs approval from someone other than ${than}.`);
  if (
    decides({
      keyId,
      person,
      names: [person && state.summary.requester, requestedFor].filter((it) => it !== undefined),
    })
  )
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

function lockedEdit({ definition }: Draft, { judgedArgs }: Call, args: JsonObject): Refusal | undefined {
  const { edit } = definition.approvals;
  if (edit === undefined) return undefined;
  if (edit.length === 0) return refuse('unprocessable', `The calls of ${definition.name} cannot be edited.`);
  const fieldOf = (of: JsonObject, name: string): string => hashOf(Object.hasOwn(of, name) ? [of[name]] : []);
  const changed = Object.keys({ ...judgedArgs, ...args }).find(
    (name) => !edit.includes(name) && fieldOf(args, name) !== fieldOf(judgedArgs, name),
  );
  return changed === undefined
    ? undefined
    : refuse(
        'unprocessable',
        `Only ${edit.join(', ')} can be edited, and this changes ${shorten(changed, 64)}.`,
      );
}

/** The edit with the bound arguments put back, or undefined if that changes nothing. */
function editedArgs(draft: Draft, call: Call, edit: JsonObject | undefined): JsonObject | undefined {
  if (edit === undefined) return undefined;
  const args = withBound(draft.definition, call, edit);
  return hashOf(args) === hashOf(call.judgedArgs) ? undefined : args;
}
