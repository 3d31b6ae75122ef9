// What a tool's authority and rules say of a call.
import {
  messageOf,
  named,
  shorten,
  type Definition,
  type Reviewers,
  type Rule,
  type ToolGrant,
  type ToolSpec,
  type Verdict,
} from '@belay/contracts';
import { holds } from './expression/evaluate.ts';
import type { Scope } from './expression/variables.ts';
import { firstNeeded, neededBy } from './needs.ts';
import { fillProse, templatesIn } from './prose.ts';

/** How much a reason may grow by its templates. It must fit an event, whatever the arguments are. */
const FILLED_LENGTH = 1000;

export type Finding = Pick<
  Verdict,
  'result' | 'reason' | 'rule' | 'policy' | 'needs' | 'overruledBy' | keyof Reviewers
>;

export function denied(reason: string): Finding {
  return { result: 'denied', reason };
}

/** It is a denial, so that whatever overlooks `needs` allows nothing. */
export function needing(lookup: string): Finding {
  return { ...denied(`the lookup ${lookup} failed: it was not made`), needs: lookup };
}

export function heldBy(policy: string | undefined): Pick<Finding, 'policy'> {
  return policy === undefined ? {} : { policy };
}

/** A read tool may serve as a fallback without being listed, and any tool in an undo. The planner lets no model call them by name. */
export function grantOf({ grants }: Definition, tool: ToolSpec, isInUndo = false): ToolGrant | undefined {
  const listed = named(grants, tool.name);
  const isRead = tool.effect === 'read';
  if (listed || !(isRead || isInUndo)) return listed;
  return {
    name: tool.name,
    authority: isRead ? 'auto' : 'review',
    bind: {},
    lookup: [],
    rules: [],
    spend: [],
  };
}

/** What holds for a tool before any rule is read. */
export function standingAuthority(
  autonomy: string,
  { authority }: ToolGrant,
  { name, effect }: ToolSpec,
): Finding {
  if (authority === 'forbidden') return denied(`${name} is forbidden (authority: forbidden)`);
  if (autonomy === 'observe' && effect !== 'read')
    return denied('this agent may only read (autonomy: observe)');
  if (authority === 'review')
    return { result: 'review', reason: `${name} needs approval (authority: review)` };
  if (autonomy === 'propose' && effect !== 'read') {
    return { result: 'review', reason: 'writes need approval (autonomy: propose)' };
  }
  return { result: 'allowed', reason: 'within standing authority (authority: auto)' };
}

/** `authority: confirm` adds to whatever else holds, as a rule does. */
export function standingConfirmation({ name, authority }: ToolGrant): Finding[] {
  const reason = `${name} needs the customer's confirmation (authority: confirm)`;
  return authority === 'confirm' ? [{ result: 'review', confirm: true, reason }] : [];
}

/** Whom a rule asks, where that is not just any approver. */
export function reviewersOf({ outcome, by, quorum = 1 }: Rule): Reviewers {
  if (outcome === 'confirm') return { confirm: true };
  return by === undefined && quorum === 1 ? {} : { quorums: [{ ...(by !== undefined && { by }), quorum }] };
}

/**
 * The first rule that denies the call, alone, or else all that ask for review. If that rests on one of the `unmade`
 * lookups, it says which. Rules that forbid come first there, since they may spare the others' lookups.
 */
export function matchingRules(rules: readonly Rule[], scope: Scope, unmade: readonly string[]): Finding[] {
  const reviews: Finding[] = [];
  const needed: { name: string; forbids: boolean }[] = [];
  for (const rule of rules) {
    const { when, outcome, reason: written, policy } = rule;
    const source = { rule: when, ...heldBy(policy) };
    const forbids = outcome === 'forbidden';
    const open = neededBy(when, scope, unmade);
    try {
      if (open === undefined && !holds(when, scope)) continue;
    } catch (error) {
      return [{ ...denied(`a rule could not be evaluated: ${messageOf(error)}`), ...source }];
    }
    const name = open ?? firstNeeded(templatesIn(written), scope, unmade);
    if (name !== undefined) {
      if (forbids && open === undefined) return [needing(name)];
      needed.push({ name, forbids });
      continue;
    }
    const reason = shorten(fillProse(written, scope), written.length + FILLED_LENGTH);
    if (forbids) return [{ ...denied(reason), ...source }];
    reviews.push({ result: 'review', reason, ...source, ...reviewersOf(rule) });
  }
  const next = needed.find(({ forbids }) => forbids) ?? needed[0];
  return next ? [needing(next.name)] : reviews;
}
