// Shows a recorded moment to another definition. It gets only the reads that were really made.
import {
  hashOf,
  messageOf,
  named,
  type Definition,
  type DefinitionVersion,
  type JsonObject,
  type NamedRead,
  type Verdict,
} from '@belay/contracts';
import {
  callsInTurn,
  expressionsOf,
  findCall,
  givenArgs,
  mayRead,
  mayReadCalls,
  offersOf,
  readsAlike,
  type Call,
  type Lookup,
  type RunState,
  type ToolSource,
} from '@belay/core';
import { completeArgs, judgeStep, readerArgs, scopeOf } from '@belay/policy';
import { groundingGap, ifNotesTainted, taintGap } from './source-gaps.ts';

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
  readonly verdicts: readonly Verdict[];
  /** Why a call's verdict would be a guess, by `callId`. */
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
    const early = inTurn.has(proposed) ? undefined : 'it would have waited for an earlier write of its step';
    const gap = stageGap(seen, state) ?? early ?? sourceGap(state, call, unread);
    if (gap) gaps.set(call.callId, gap);
    return { ...call, lookups: {} };
  });
  const verdicts = judgeOnRecord(recorded, { ...state, calls });
  const doubted = ifNotesTainted(seen, { ...state, calls });
  const ifTainted = doubted ? judgeOnRecord(recorded, doubted) : verdicts;
  let isAfterGap = false;
  for (const call of calls.filter(({ phase }) => phase.is === 'checking')) {
    const [verdict, other] = [verdicts, ifTainted].map((all) =>
      all.find(({ callId }) => callId === call.callId),
    );
    const gap: string | undefined =
      gaps.get(call.callId) ??
      lateGap(state, call, verdict?.needs, isAfterGap) ??
      groundingGap(seen.pinned.definition, pinned.definition, call, verdict) ??
      taintGap(verdict, other);
    if (gap) gaps.set(call.callId, gap);
    isAfterGap ||= gap !== undefined;
  }
  return { verdicts, gaps };
}

/** Hands the guard each lookup as it asks for it, as a run does. Every pass but the last adds one. */
function judgeOnRecord(recorded: Recorded, state: RunState): Verdict[] {
  const verdicts = judgeStep(state, recorded.now);
  const calls = state.calls.map((call) => {
    const needs = verdicts.find(({ callId }) => callId === call.callId)?.needs;
    const lookup = needs && named(named(state.pinned.definition.grants, call.tool)?.lookup ?? [], needs);
    const found = lookup && recordedLookup(recorded, state, call, lookup);
    return found ? { ...call, lookups: { ...call.lookups, [lookup.name]: found } } : call;
  });
  const isFinal = calls.every((call, index) => call === state.calls[index]);
  return isFinal ? verdicts : judgeOnRecord(recorded, { ...state, calls });
}

function stageGap(seen: RunState, { pinned, workflow }: RunState): string | undefined {
  if (seen.undo || pinned.definition.workflow === undefined || workflow.current) return undefined;
  return seen.workflow.current
    ? `the workflow has no stage ${seen.workflow.current.name}`
    : 'the call was made outside any workflow stage';
}

/** A tool that is not offered is denied before anything is read. */
function expressionsFor(state: RunState, { tool, isFallback }: Call): string[] {
  const grant = named(state.pinned.definition.grants, tool);
  return grant && (isFallback || named(offersOf(state), tool)) ? expressionsOf(grant) : [];
}

function sourceGap(state: RunState, call: Call, unread: readonly string[]): string | undefined {
  const source = unread.find((name) => mayRead(expressionsFor(state, call), 'context', name));
  return source && `the context source ${source} was not recorded with these arguments`;
}

function lateGap(
  state: RunState,
  call: Call,
  needs: string | undefined,
  isAfterGap: boolean,
): string | undefined {
  if (needs !== undefined) return `the lookup ${needs} was not recorded with these arguments`;
  return isAfterGap && mayReadCalls(expressionsFor(state, call))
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
  const made = new Map(Object.entries(findCall(seen, call.callId)?.lookups ?? {}));
  // It is then the same read, though the time or the other calls moved on before the guard looked.
  if (isSame(recipeOf(was, call, lookup.name), recipeOf(state.pinned.definition, call, lookup.name)))
    return made.get(lookup.name);
  const scope = scopeOf(state, call, now);
  const args = attempt(() => readerArgs(lookup, { ...scope, args: completeArgs(state, call, scope) }));
  if ('error' in args) return { ok: false, error: args.error };
  const match = named(was.grants, call.tool)?.lookup.find(
    ({ name, tool }) =>
      made.has(name) &&
      tool === lookup.tool &&
      isSame(lookupArgs.get(lookupKey(call.callId, name)), args.value),
  );
  return match && made.get(match.name);
}

/** All of a definition that a lookup's arguments rest on. */
function recipeOf({ grants, context, timezone }: Definition, { tool }: Call, name: string): object {
  const grant = named(grants, tool);
  const lookup = named(grant?.lookup ?? [], name);
  return { tool: lookup?.tool, args: lookup?.args, bind: grant?.bind, context, timezone };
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
