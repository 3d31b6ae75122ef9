// What expressions see of a run.
import { isJsonObject, named, type JsonObject, type NamedRead } from '@belay/contracts';
import { callsBeside, contextOf, iso, type Call, type RunState } from '@belay/core';
import { evaluate } from './expression/evaluate.ts';
import { localTime } from './expression/local-time.ts';
import { render } from './expression/template.ts';
import { valueIn, type Scope } from './expression/variables.ts';
import { withDefaults } from './schema/fit.ts';
import { describeCall, describeThread } from './thread.ts';

/** `run.calls` and `thread.calls` leave out `call` itself, and later calls that have not been judged yet. */
export function scopeOf(state: RunState, call: Call | undefined, now: number): Scope {
  let thread: object | undefined;
  return {
    input: state.input,
    context: () => contextOf(state),
    output: state.review.answer?.output ?? state.review.answer?.text ?? null,
    run: () => describeRun(state, call),
    thread: () => (thread ??= describeThread(state, call)),
    now: () => localTime(now, state.pinned.definition.timezone),
  };
}

function describeRun(state: RunState, call: Call | undefined): object {
  const calls = callsBeside(state, call).map(({ tool, judgedArgs: args, phase }) => {
    const { status, result } =
      phase.is === 'answered' ? phase : ({ status: 'pending', result: null } as const);
    return describeCall({ tool, args, status, result });
  });
  return { id: state.summary.runId, requester: state.summary.requester, calls };
}

/** The call's arguments with the bound ones filled in, over anything that the model or an approver gave for them. */
export function bindArgs(state: RunState, call: Call, scope: Scope): JsonObject {
  const bindings = Object.entries(named(state.pinned.definition.grants, call.tool)?.bind ?? {});
  if (bindings.length === 0) return call.args;
  const steady = { ...scope, now: () => withTime(valueIn(scope, 'now'), state.proposedAt) };
  return {
    ...call.args,
    ...Object.fromEntries(bindings.map(([name, source]) => [name, evaluate(source, steady)])),
  };
}

/** An approval holds only for the same arguments, so one that is bound to `now.time` must not move on. */
function withTime(now: unknown, ms: number): unknown {
  return isJsonObject(now) && 'time' in now ? { ...now, time: iso(ms) } : now;
}

/** The arguments that the tool would run with, as far as is known. */
export function completeArgs(state: RunState, call: Call, scope: Scope): JsonObject {
  if (call.parsed) return call.parsed.args;
  return withDefaults(
    named(state.pinned.definition.tools, call.tool)?.input ?? {},
    bindArgs(state, call, scope),
  );
}

/** The arguments of a read that the definition names. */
export function readerArgs({ args }: NamedRead, scope: Scope): JsonObject {
  const rendered = render(args, scope);
  return isJsonObject(rendered) ? rendered : {};
}
