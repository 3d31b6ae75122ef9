// What a call keeps of the people who are asked about it.
import { vote, type BodyOf, type Vote } from '@belay/contracts';
import type { Call, Phase } from './call.ts';

export function asked({ approvalId, kind, expiresAt, quorums, votes }: BodyOf<'approval_requested'>): Phase {
  if (expiresAt === null) return { is: 'uncertain', approvalId };
  return {
    is: 'reviewing',
    approvalId,
    expiresAt: Date.parse(expiresAt),
    ...(kind === 'confirm' && { confirm: true }),
    ...(quorums && { quorums, votes }),
  };
}

/** The votes after one more event. An edit leaves only its own. */
export function votesAfter(
  before: readonly Vote[] = [],
  event: BodyOf<'approval_voted' | 'approval_decided'>,
  at: number,
): Vote[] {
  const kept = event.type === 'approval_decided' && event.args ? [] : before;
  return [...kept, ...(event.roles ? [vote.parse({ ...event, at: new Date(at).toISOString() })] : [])];
}

export function whileReviewing(
  call: Call,
  event: BodyOf<'approval_voted' | 'message_arrived'>,
  at: number,
): Call {
  const { phase } = call;
  if (phase.is !== 'reviewing') return call;
  return event.type === 'approval_voted'
    ? { ...call, phase: { ...phase, votes: votesAfter(phase.votes, event, at) } }
    : { ...call, phase: { ...phase, arrived: [...(phase.arrived ?? []), event.messageId] } };
}

/** A second attempt may be a second effect, so the votes for the first do not cover it. */
export function withoutVotes(call: Call): Call {
  return call.approval?.votes ? { ...call, approval: { ...call.approval, votes: [] } } : call;
}

/** What `approve` changes, besides sending the call back to the guard. */
export function approved(call: Call, event: BodyOf<'approval_decided'>, at: number): Partial<Call> {
  const { keyId, person, onBehalfOf, args, note, needsAnother } = event;
  const by = event.by ?? '';
  const review = call.phase.is === 'reviewing' ? call.phase : undefined;
  const notices = [
    ...call.notices,
    ...(args ? [`The approver edited the arguments. The call went on with ${JSON.stringify(args)}.`] : []),
    ...(note ? [`The ${review?.confirm ? 'customer' : 'approver'}'s note: ${note}`] : []),
  ];
  if (review?.confirm) return { notices, confirmation: { args: call.judgedArgs, by } };
  const next = {
    ...(args && { args, parsed: undefined }),
    edit: args && { by, before: beforeEdit(call) },
    undone: undefined,
    notices,
  };
  if (needsAnother) {
    const names = onBehalfOf === undefined ? [by] : [by, onBehalfOf];
    return { ...next, approval: undefined, editor: { keyId, person, names, tool: call.tool } };
  }
  const votes = votesAfter(review?.votes, event, at);
  return { ...next, approval: { args: args ?? call.judgedArgs, by, ...(votes.length > 0 && { votes }) } };
}

function beforeEdit({
  args,
  judgedArgs,
  parsed,
  editor,
  notices,
}: Call): NonNullable<Call['edit']>['before'] {
  return { args, judgedArgs, parsed, editor, notices };
}
