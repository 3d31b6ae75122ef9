// Judges an approver's edit before it is taken, so that a bad one does not use the approval up.
import {
  hashOf,
  messageOf,
  named,
  type Actor,
  type NamedRead,
  type DefinitionVersion,
  type JsonObject,
  type Verdict,
} from '@belay/contracts';
import { ballotOf, iso, mayCount, mayRead, type Call, type RunState } from '@belay/core';
import { denied } from './finding.ts';
import { judge } from './judge.ts';
import type { Successor } from './later-version.ts';
import { completeArgs, readerArgs, scopeOf } from './scope.ts';

/** Whatever rests on a lookup that the edit would change, or that was not made, is left to the guard, which looks again. */
export function judgeEdit(
  state: RunState,
  call: Call,
  args: JsonObject,
  now: number,
  successor?: Successor,
  editor?: Actor,
): Pick<Verdict, 'result' | 'reason' | 'args' | 'quorums' | 'confirm'> {
  let edited: Call = { ...call, args, parsed: undefined };
  let outdated: string[];
  try {
    const votes =
      editor && mayCount(state, call, editor)
        ? [{ by: editor.name, at: iso(now), ...ballotOf(state, editor) }]
        : undefined;
    edited = {
      ...edited,
      approval: { args: completeArgs(state, edited, scopeOf(state, call, now)), by: '', votes },
    };
    outdated = outdatedLookups(state, call, edited, now);
  } catch (error) {
    return denied(`a bound argument or a lookup could not be filled in: ${messageOf(error)}`);
  }
  const trim = (version: DefinitionVersion): DefinitionVersion => without(version, call.tool, outdated);
  const verdict = judge({ ...state, pinned: trim(state.pinned) }, edited, now, {
    successor: typeof successor === 'object' ? trim(successor) : successor,
  });
  return verdict.needs === undefined ? verdict : { ...verdict, result: 'review' };
}

function outdatedLookups(state: RunState, call: Call, edited: Call, now: number): string[] {
  const scope = scopeOf(state, call, now);
  const readWith = (lookup: NamedRead, args: JsonObject): string =>
    hashOf(readerArgs(lookup, { ...scope, args }));
  return (named(state.pinned.definition.grants, call.tool)?.lookup ?? [])
    .filter(({ name }) => Object.hasOwn(call.lookups, name))
    .filter((it) => readWith(it, call.judgedArgs) !== readWith(it, completeArgs(state, edited, scope)))
    .map(({ name }) => name);
}

function without(version: DefinitionVersion, tool: string, lookups: readonly string[]): DefinitionVersion {
  const stands = (...expressions: string[]): boolean =>
    !lookups.some((name) => mayRead(expressions, 'lookup', name));
  const grants = version.definition.grants.map((grant) =>
    grant.name === tool
      ? {
          ...grant,
          lookup: grant.lookup.filter(({ name }) => !lookups.includes(name)),
          rules: grant.rules.filter(({ when }) => stands(when)),
          spend: grant.spend.filter(({ amount, key = '' }) => stands(amount, key)),
        }
      : grant,
  );
  return { ...version, definition: { ...version.definition, grants } };
}
