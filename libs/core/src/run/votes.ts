// Who may vote on a call that needs certain people, and when there are votes enough.
import { hashOf, rolesOn, type Actor, type JsonObject, type Quorum, type Vote } from '@belay/contracts';
import { identityOf, isSamePerson, requesterOf } from '../ownership.ts';
import type { Call, RunState } from './state.ts';

/** Whom an approval is put to. */
export interface Audience {
  readonly definition: string;
  readonly requester: Actor;
  readonly confirm?: boolean | undefined;
  readonly quorums?: readonly Quorum[] | undefined;
}

type Holder = Pick<Vote, 'roles'>;

function countsToward({ by }: Quorum, { roles }: Holder): boolean {
  return by === undefined || roles.includes(by);
}

/** One vote counts toward every quorum whose role its voter holds. */
export function missingVotes(wanted: Quorum, votes: readonly Holder[]): number {
  return Math.max(0, wanted.quorum - votes.filter((vote) => countsToward(wanted, vote)).length);
}

export function areMet(quorums: readonly Quorum[] | undefined, votes: readonly Holder[]): boolean {
  return (quorums ?? []).every((wanted) => missingVotes(wanted, votes) === 0);
}

export function hasVoted(votes: readonly Vote[], actor: Actor): boolean {
  return votes.some((vote) => isSamePerson({ ...vote, name: vote.by, roles: undefined }, actor));
}

export function ballotOf({ pinned }: RunState, actor: Actor): Pick<Vote, 'roles' | 'issuedTo'> {
  const { issuedTo } = actor;
  return { roles: rolesOn(actor, pinned.definition.name), ...(issuedTo && { issuedTo }) };
}

/** Whether the actor's approval is a vote. One that no quorum has asked for may count toward a later one. */
export function mayCount(state: RunState, { phase }: Call, actor: Actor): boolean {
  if (phase.is !== 'reviewing' || phase.confirm || isSamePerson(actor, requesterOf(state))) return false;
  return phase.quorums !== undefined || ballotOf(state, actor).roles.length > 0;
}

/** The votes that were given for exactly these arguments. */
export function votesFor({ approval }: Call, args: JsonObject): readonly Vote[] {
  return approval?.votes && hashOf(approval.args) === hashOf(args) ? approval.votes : [];
}

/** Why the actor has no say in an approval, if so. */
export function barOf(
  { definition, requester, confirm, quorums }: Audience,
  actor: Actor,
): string | undefined {
  if (confirm) {
    return identityOf(actor) === identityOf(requester)
      ? undefined
      : 'Only the customer who asked for this call can confirm or decline it.';
  }
  if (quorums === undefined) return undefined;
  const holder = { roles: rolesOn(actor, definition) };
  if (!quorums.some((wanted) => countsToward(wanted, holder))) {
    const roles = quorums.map(({ by }) => by).join(' or ');
    return `Deciding on this call needs the role ${roles}, which ${actor.name} does not hold.`;
  }
  return isSamePerson(actor, requester) ? 'Whoever asked for a call cannot vote on it.' : undefined;
}
