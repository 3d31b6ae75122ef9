// What a tool's authority and rules say of a call.
import {
  messageOf,
  named,
  shorten,
  type Definition,
  type Rule,
  type ToolGrant,
  type ToolSpec,
  type Verdict,
} from '@belay/contracts';
import { holds } from './expression/evaluate.ts';
import type { Scope } from './expression/variables.ts';
import { fillProse } from './prose.ts';

/** How much a reason may grow by its templates. It must fit an event, whatever the arguments are. */
const FILLED_LENGTH = 1000;

export type Finding = Pick<Verdict, 'result' | 'reason' | 'rule' | 'overruledBy'>;

export function denied(reason: string): Finding {
  return { result: 'denied', reason };
}

/** A read tool may serve as a fallback without being listed. The planner lets no model call it by name. */
export function grantOf({ grants }: Definition, tool: ToolSpec): ToolGrant | undefined {
  const listed = named(grants, tool.name);
  if (listed || tool.effect !== 'read') return listed;
  return { name: tool.name, authority: 'auto', bind: {}, lookup: [], rules: [], spend: [] };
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

/** The first rule that denies the call, alone, or else all that ask for review. */
export function matchingRules(rules: readonly Rule[], scope: Scope): Finding[] {
  const reviews: Finding[] = [];
  for (const { when, outcome, reason: written } of rules) {
    try {
      if (!holds(when, scope)) continue;
    } catch (error) {
      return [{ ...denied(`a rule could not be evaluated: ${messageOf(error)}`), rule: when }];
    }
    const reason = shorten(fillProse(written, scope), written.length + FILLED_LENGTH);
    if (outcome === 'forbidden') return [{ ...denied(reason), rule: when }];
    reviews.push({ result: 'review', reason, rule: when });
  }
  return reviews;
}
