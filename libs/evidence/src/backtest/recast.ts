// Shows a recorded moment to another definition. It gets only the reads that were really made.
import {
  hashOf,
  messageOf,
  named,
  type Definition,
  type DefinitionVersion,
  type JsonObject,
  type NamedRead,
  type ToolGrant,
} from '@belay/contracts';
import {
  callsInTurn,
  expressionsOf,
  givenArgs,
  mayRead,
  offersOf,
  readsAlike,
  type Call,
  type Lookup,
  type RunState,
  type ToolSource,
} from '@belay/core';
import { completeArgs, readerArgs, scopeOf } from '@belay/policy';

/** A step as its guard had it. */
export interface Recorded {
  readonly seen: RunState;
  readonly now: number;
  /** The arguments of the latest read of each context source, by its name. */
  readonly sourceArgs: ReadonlyMap<string, JsonObject>;
  /** The same for lookups, by `lookupKey`. */
  readonly lookupArgs: ReadonlyMap<string, JsonObject>;
  /** The arguments of calls that had some bound, by `callId`. */
  readonly boundArgs: ReadonlyMap<string, JsonObject>;
}

export interface Recast {
  readonly state: RunState;
  /** Why a call's verdict on `state` would be a guess, by `callId`. */
  readonly gaps: ReadonlyMap<string, string>;
}

export function lookupKey(callId: string, name: string): string {
  return `${callId} ${name}`;
}

export function recast(recorded: Recorded, pinned: DefinitionVersion): Recast {
  const { seen } = recorded;
  const { workflow, context = [] } = pinned.definition;
  const current = named(workflow ?? [], seen.workflow.current?.name ?? '');
  const staged: RunState = { ...seen, pinned, workflow: { ...seen.workflow, current } };
  const sources = context
    .filter((source) => source.kind === 'tool')
    .map((source) => [source.name, recordedSource(recorded, staged, source)] as const);
  const unread = sources.filter(([, found]) => !found).map(([name]) => name);
  const known = sources.flatMap(([name, found]) => (found ? [[name, found] as const] : []));
  const state = { ...staged, context: { ...seen.context, sources: Object.fromEntries(known) } };

  const gaps = new Map<string, string>();
  const inTurn = new Set(callsInTurn(state));
  const calls = seen.calls.map((proposed) => {
    if (proposed.phase.is !== 'checking') return proposed;
    const judgedArgs = recorded.boundArgs.get(proposed.callId) ?? proposed.args;
    const call = { ...proposed, args: givenArgs(seen.pinned.definition, { ...proposed, judgedArgs }) };
    const grant = named(pinned.definition.grants, call.tool);
    const found = (grant?.lookup ?? []).map(
      (it) => [it.name, recordedLookup(recorded, state, call, it)] as const,
    );
    const unmade = found.find(([, lookup]) => !lookup)?.[0];
    const early = inTurn.has(proposed) ? undefined : 'it would have waited for an earlier write of its step';
    const gap =
      stageGap(seen, state) ?? early ?? (grant && gapIn(state, call, grant, { unread, unmade, gaps }));
    if (gap) gaps.set(call.callId, gap);
    return { ...call, lookups: Object.fromEntries(found.flatMap(([name, it]) => (it ? [[name, it]] : []))) };
  });
  return { state: { ...state, calls }, gaps };
}

function stageGap(seen: RunState, { pinned, workflow }: RunState): string | undefined {
  if (pinned.definition.workflow === undefined || workflow.current) return undefined;
  return seen.workflow.current
    ? `the workflow has no stage ${seen.workflow.current.name}`
    : 'the call was made outside any workflow stage';
}

interface Missing {
  readonly unread: readonly string[];
  readonly unmade: string | undefined;
  readonly gaps: Recast['gaps'];
}

function gapIn(state: RunState, call: Call, grant: ToolGrant, missing: Missing): string | undefined {
  // A tool that is not offered is denied before anything is read.
  if (!call.isFallback && !named(offersOf(state), call.tool)) return undefined;
  const source = missing.unread.find((name) => mayRead(expressionsOf(grant), 'context', name));
  if (source !== undefined) return `the context source ${source} was not recorded with these arguments`;
  if (missing.unmade !== undefined)
    return `the lookup ${missing.unmade} was not recorded with these arguments`;
  return missing.gaps.size > 0 && mayRead(expressionsOf(grant), 'run', 'calls')
    ? 'it depends on an earlier call of its step, which cannot be judged'
    : undefined;
}

function recordedSource(
  recorded: Recorded,
  state: RunState,
  source: ToolSource,
): RunState['context']['sources'][string] | undefined {
  const { seen, now, sourceArgs } = recorded;
  const was = seen.pinned.definition;
  const args = attempt(() => readerArgs(source, scopeOf(state, undefined, now)));
  const match = (was.context ?? []).find((it) => {
    // From the second step on, a value that is refreshed and one that is not are different values.
    if (it.kind !== 'tool' || (it.refresh !== source.refresh && seen.step > 1)) return false;
    if (it.name === source.name && readsAlike(was, state.pinned.definition, it.name)) return true;
    return 'value' in args && it.tool === source.tool && isSame(sourceArgs.get(it.name), args.value);
  });
  return match && seen.context.sources[match.name];
}

function recordedLookup(
  { seen, now, lookupArgs }: Recorded,
  state: RunState,
  call: Call,
  lookup: NamedRead & { name: string },
): Lookup | undefined {
  const was = seen.pinned.definition;
  // It is then the same read, though the time or the other calls moved on before the guard looked.
  if (isSame(recipeOf(was, call, lookup.name), recipeOf(state.pinned.definition, call, lookup.name)))
    return call.lookups[lookup.name];
  const scope = scopeOf(state, call, now);
  const args = attempt(() => readerArgs(lookup, { ...scope, args: completeArgs(state, call, scope) }));
  if ('error' in args) return { ok: false, error: args.error };
  const match = named(was.grants, call.tool)?.lookup.find(
    ({ name, tool }) =>
      tool === lookup.tool && isSame(lookupArgs.get(lookupKey(call.callId, name)), args.value),
  );
  return match && call.lookups[match.name];
}

/** All of a definition that a lookup's arguments rest on. */
function recipeOf({ grants, context, timezone }: Definition, { tool }: Call, name: string): object {
  const grant = named(grants, tool);
  return { lookup: named(grant?.lookup ?? [], name), bind: grant?.bind, context, timezone };
}

function isSame(a: object | undefined, b: object): boolean {
  return a !== undefined && hashOf(a) === hashOf(b);
}

function attempt<Value>(make: () => Value): { value: Value } | { error: string } {
  try {
    return { value: make() };
  } catch (error) {
    return { error: messageOf(error) };
  }
}
