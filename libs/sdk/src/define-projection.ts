import { PROJECTION_MARK, type EventOf, type RunEventType } from '@belay/contracts';

export interface Projection<State = unknown, Type extends RunEventType = RunEventType> {
  /** 1 to 128 letters, digits, `_` or `-`. */
  readonly name: string;
  /** From 1. Raise it when the fold changes, and the projection is rebuilt. */
  readonly version: number;
  /** The types of event to fold. Default: every event of every run. */
  readonly events?: readonly Type[];
  /** Which entry an event belongs to. Null or undefined passes the event over. */
  key(event: EventOf<Type>): string | null | undefined;
  /** The state of an entry before its first event. */
  readonly initial: State;
  /** The next state, as plain JSON. It must depend on its arguments alone, since a rebuild calls it again. */
  evolve(state: State, event: EventOf<Type>): State;
}

/**
 * Makes a projection of a fold. Export it from a file in the `projections` folder.
 * It is checked when the folder loads, so that every mistake is reported at once.
 */
export function defineProjection<State, Type extends RunEventType = RunEventType>(
  projection: Projection<State, Type>,
): Projection<State, Type> {
  return Object.assign({ ...projection }, { [PROJECTION_MARK]: true });
}
