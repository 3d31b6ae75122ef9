// What guards and ledgers alike work out around a step's verdicts.
import type { Verdict } from '@belay/contracts';
import { awaitingVerdict, reachOf, type Reach, type RunState } from '@belay/core';
import { judge } from './judge.ts';
import type { Successor } from './later-version.ts';
import { toRecord } from './needs.ts';

/** Verdicts on these calls read this much of the conversation. By default, the calls that wait for one. */
export function reachUnder(
  state: RunState,
  calls: readonly { readonly tool: string }[] = state.calls.filter(({ phase }) => phase.is === 'checking'),
  successor?: Successor,
): Reach {
  const tools = calls.map(({ tool }) => tool);
  return reachOf(state, tools, typeof successor === 'object' ? successor.definition : undefined);
}

/** A guard's verdicts, with a denial in place of each that the successor overrules. */
export function overruled(state: RunState, verdicts: Verdict[], successor: Successor | undefined): Verdict[] {
  if (successor === undefined) return verdicts;
  const bound = verdicts.map((verdict) => {
    const isDenied = verdict.result === 'denied' && verdict.needs === undefined;
    const call = isDenied ? undefined : awaitingVerdict(state, verdict);
    const again = call && judge(state, call, verdict.judgedAt, { successor });
    return again?.overruledBy === undefined ? verdict : { ...again, judgedOn: state.lastSeq };
  });
  return toRecord(bound);
}
