// A sequel is the run that follows one which has ended: its undo or its retry. The ended run's own stream names it, so
// of two that are asked for at once, the expected revision lets only one through.
import { refuse, runIdOf, type Actor, type BodyOf, type Parent, type Refusal } from '@belay/contracts';
import { attributionOf } from '../ownership.ts';
import type { Draft } from './draft.ts';
import { isOver, turnIsOver, type RunState } from './state.ts';

export interface Sequel extends Readonly<Omit<BodyOf<'sequel_requested'>, 'type'>> {
  readonly isStarted: boolean;
}

export interface RequestSequel {
  readonly type: 'request_sequel';
  readonly kind: Sequel['kind'];
  readonly actor: Actor;
  /** How many sequels it comes after. Only an undo that stopped short is followed by another. */
  readonly after?: number;
  readonly skip?: string[] | undefined;
  readonly parent?: Parent | undefined;
}

export interface RecordSequel {
  readonly type: 'record_sequel';
  readonly sequelId: string;
  /** Why it can never start. */
  readonly error?: string | undefined;
}

export interface NoteChildUndo {
  readonly type: 'note_child_undo';
  readonly childRunId: string;
}

const DONE = { undo: 'undone', retry: 'retried' } as const;

/** The sequel that is on record, and that no ledger is known to have started. */
export function owedSequel({ sequels }: RunState): Sequel | undefined {
  return sequels.find(({ isStarted }) => !isStarted);
}

export function askerOf({ by, keyId, person }: Sequel): Actor {
  return { name: by, keyId, person };
}

/** Why the run can have no sequel of this kind, if it cannot. */
export function refuseSequel(state: RunState, kind: Sequel['kind']): Refusal | undefined {
  const cannot = (why: string): Refusal =>
    refuse('conflict', `Run ${state.summary.runId} cannot be ${DONE[kind]}: ${why}`);
  if (!turnIsOver(state)) return cannot('it has not ended. Cancel it first, or wait for its end.');
  if (!isOver(state)) return cannot('it has pending calls. Cancel it first, or wait for them.');
  if (kind === 'retry' && state.undoneChild !== undefined)
    return cannot(`an undo of its child run ${state.undoneChild} was asked for.`);
  const other = state.sequels.findLast((it) => it.kind !== kind);
  return other && cannot(`it was ${DONE[other.kind]} by run ${other.sequelId}.`);
}

/** Asking again changes nothing. */
export function requestSequel(
  draft: Draft,
  { kind, actor, after = 0, skip, parent }: RequestSequel,
): Refusal | void {
  const refusal = refuseSequel(draft.state, kind);
  if (refusal || draft.state.sequels.length !== after) return refusal;
  draft.emit({
    type: 'sequel_requested',
    kind,
    sequelId: nextSequelId(draft.state, kind),
    intentId: nextIntentId(draft.state, kind),
    by: actor.name,
    ...attributionOf(actor),
    ...(skip?.length && { skip }),
    ...(parent && { parent }),
  });
}

/** For the first run of a family, before one below it is undone. Its retry would take that run's writes to stand. */
export function noteChildUndo(draft: Draft, { childRunId }: NoteChildUndo): Refusal | void {
  const { sequels, summary, undoneChild } = draft.state;
  const retry = sequels.find(({ kind }) => kind === 'retry');
  if (retry)
    return refuse(
      'conflict',
      `Run ${childRunId} cannot be undone: it is part of run ${summary.runId}, which was retried by run ${retry.sequelId}.`,
    );
  if (undoneChild === undefined && (summary.status === 'failed' || summary.status === 'stopped'))
    draft.emit({ type: 'child_undo_requested', childRunId });
}

function nextIntentId({ summary, sequels }: RunState, kind: Sequel['kind']): string {
  return `${kind}-${summary.runId}-${sequels.length + 1}`;
}

export function nextSequelId(state: RunState, kind: Sequel['kind']): string {
  return runIdOf(state.summary.definition, nextIntentId(state, kind));
}

export function recordSequel(draft: Draft, { sequelId, error }: RecordSequel): void {
  const owed = owedSequel(draft.state);
  if (owed?.sequelId !== sequelId) return;
  const { kind } = owed;
  draft.emit(
    error === undefined
      ? { type: 'sequel_started', kind, sequelId }
      : { type: 'sequel_refused', kind, sequelId, error },
  );
}

export function evolveSequels(
  { sequels }: RunState,
  event: BodyOf<'sequel_requested' | 'sequel_started' | 'sequel_refused'>,
): readonly Sequel[] {
  if (event.type === 'sequel_refused') return sequels.slice(0, -1);
  if (event.type === 'sequel_started') return sequels.map((it) => ({ ...it, isStarted: true }));
  const { kind, sequelId, intentId, by, keyId, person, skip, parent } = event;
  return [...sequels, { kind, sequelId, intentId, by, keyId, person, skip, parent, isStarted: false }];
}
