// A run keeps its version, but may do nothing that the latest version forbids.
import { named, type DefinitionVersion } from '@belay/contracts';
import { behindAWrite, mayReadCalls, type Call, type RunState } from '@belay/core';
import type { Scope } from './expression/variables.ts';
import { denied, grantOf, matchingRules, standingAuthority, type Finding } from './finding.ts';
import { unmadeFor } from './needs.ts';

/** What has taken the place of a run's version. */
export type Successor = DefinitionVersion | 'retirement';

/** Without a `scope` no rule is read: a grant that its own rules would no longer give must not fall to their copies. */
export function overrule(
  successor: Successor,
  state: RunState,
  call: Call,
  scope: Scope | undefined,
): Finding | undefined {
  const { name } = state.pinned.definition;
  if (successor === 'retirement') return { ...denied(`${name} is retired`), overruledBy: successor };
  const { version } = successor;
  const found = findingOf(successor, state, call, scope);
  if (found?.result !== 'denied') return undefined;
  return { ...found, reason: `${found.reason} (by version ${version} of ${name})`, overruledBy: version };
}

function findingOf(
  { definition }: DefinitionVersion,
  state: RunState,
  call: Call,
  scope: Scope | undefined,
): Finding | undefined {
  const tool = named(definition.tools, call.tool);
  const grant = call.isFallback ? tool && grantOf(definition, tool) : named(definition.grants, call.tool);
  if (tool === undefined || grant === undefined) return denied(`${call.tool} has been removed`);
  const standing = standingAuthority(definition.autonomy, grant, tool);
  if (standing.result === 'denied' || scope === undefined) return standing;

  const rules = grant.rules.filter(({ outcome }) => outcome === 'forbidden');
  // The run's own version did not hold the call back for these rules, so they would see too little.
  const isEarly = behindAWrite(state).some(({ callId }) => callId === call.callId);
  if (isEarly && mayReadCalls(rules.map(({ when }) => when)))
    return denied('a rule reads earlier calls, and one of them has no result yet');
  return matchingRules(rules, scope, unmadeFor(state, call))[0];
}
