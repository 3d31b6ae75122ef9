// A run keeps its version, but may do nothing that the latest version forbids, or asks certain people about.
import { hashOf, isJsonObject, named, type DefinitionVersion } from '@belay/contracts';
import { behindAWrite, mayReadCalls, type Call, type RunState } from '@belay/core';
import type { Scope } from './expression/variables.ts';
import { denied, grantOf, matchingRules, reviewersOf, standingAuthority, type Finding } from './finding.ts';
import { groundsOf, withGrounds } from './grounded.ts';
import { unmadeFor } from './needs.ts';

/** What has taken the place of a run's version. */
export type Successor = DefinitionVersion | 'retirement';

/** One denial, or else the reviews that name a role or a quorum. Without a `scope` no rule is read: a grant that its own rules would no longer give must not fall to their copies. */
export function overrule(
  successor: Successor,
  state: RunState,
  call: Call,
  scope: Scope | undefined,
): Finding[] {
  const { name } = state.pinned.definition;
  if (successor === 'retirement') return [{ ...denied(`${name} is retired`), overruledBy: successor }];
  const { version } = successor;
  return findingsOf(successor, state, call, scope).map((found) => ({
    ...found,
    reason: `${found.reason} (by version ${version} of ${name})`,
    overruledBy: version,
  }));
}

function findingsOf(
  { definition }: DefinitionVersion,
  state: RunState,
  call: Call,
  scope: Scope | undefined,
): Finding[] {
  const tool = named(definition.tools, call.tool);
  const isInUndo = state.undo !== undefined;
  const grant =
    call.isFallback || isInUndo
      ? tool && grantOf(definition, tool, isInUndo)
      : named(definition.grants, call.tool);
  if (tool === undefined || grant === undefined) return [denied(`${call.tool} has been removed`)];
  const standing = standingAuthority(definition.autonomy, grant, tool);
  if (standing.result === 'denied') return [standing];
  if (scope === undefined) return [];

  const rules = grant.rules.filter((rule) => rule.outcome === 'forbidden' || reviewersOf(rule).quorums);
  // The run's own version did not hold the call back for these rules, so they would see too little.
  const isEarly = behindAWrite(state).some(({ callId }) => callId === call.callId);
  if (isEarly && mayReadCalls(rules.map(({ when }) => when)))
    return [denied('a rule reads earlier calls, and one of them has no result yet')];
  const groundings = grant.grounded?.filter(({ otherwise }) => otherwise === 'forbidden');
  const args = isJsonObject(scope.args) ? scope.args : call.judgedArgs;
  const { findings } = groundsOf(groundings, { tool, args }, state, definition);
  return withGrounds(matchingRules(rules, scope, unmadeFor(state, call)), findings);
}

/** A later version has its say only where it denies the call, or wants votes that the run's own version does not. */
export function withSuccessor(
  own: Finding,
  later: readonly Finding[],
  judgeWith: (more: readonly Finding[]) => Finding,
): Finding {
  const [first] = later;
  if (first === undefined) return own;
  if (first.result === 'denied') return first;
  const both = judgeWith(later);
  return hashOf([both.quorums ?? []]) === hashOf([own.quorums ?? []])
    ? own
    : { ...both, overruledBy: first.overruledBy };
}
