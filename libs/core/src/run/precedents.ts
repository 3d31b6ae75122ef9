// Earlier calls that weigh on the same call again. They pass between a run and its children, which all answer one message.
import { hashOf, shorten, type Precedent } from '@belay/contracts';
import { hadEffect } from './holds.ts';
import { allCalls, type Call, type RunState } from './state.ts';

/** What passes to another run must fit one event. */
const MOST_PASSED = 32;
const NOTE_LENGTH = 500;

export function precedentsOf(state: RunState): Precedent[] {
  const met = allCalls(state).flatMap((call) => [...(call.precedents ?? []), ...setBy(call)]);
  return [...(state.origin.parent?.precedents ?? state.origin.precedents ?? []), ...met];
}

/** The latest of them, once each, for a child or a parent. Undefined if there are none. */
export function precedentsToPass(state: RunState): Precedent[] | undefined {
  const brief = precedentsOf(state).map((it) =>
    it.note ? { ...it, note: shorten(it.note, NOTE_LENGTH) } : it,
  );
  const distinct = new Map(brief.map((it) => [hashOf(it), it]));
  return distinct.size > 0 ? [...distinct.values()].slice(-MOST_PASSED) : undefined;
}

function setBy(call: Call): Precedent[] {
  const { phase, rejection } = call;
  const inDoubt = phase.is === 'answered' && phase.inDoubt && hadEffect(call);
  const fate = rejection ?? (inDoubt ? ({ fate: 'unknown' } as const) : undefined);
  return fate ? [precedentOf(call, fate)] : [];
}

export function precedentOf(
  { tool, judgedArgs, parsed, args }: Call,
  fate: Pick<Precedent, 'fate' | 'note'>,
): Precedent {
  return { tool, judged: hashOf(judgedArgs), ...(parsed && { proposed: hashOf(args) }), ...fate };
}
