import type { EventBody, Refusal } from '@belay/contracts';
import type { z } from 'zod';

/** The rules of one kind of stream: what its events add up to, and which events a command leads to. */
export interface Decider<State, Command, Event> {
  readonly schema: z.ZodType<Event>;
  readonly initialState: State;
  evolve(state: State, event: Event): State;
  /** No events means that the command was done before, or is no longer wanted. */
  decide(state: State, command: Command, now: number): NewEvent[] | Decision<State> | Refusal;
  /** The same as `evolve` for each event in turn, for a state that is too large to copy each time. */
  evolveAll?(state: State, events: readonly Event[]): State;
  /** `evolve` reads no field that may be kept by reference, so those need not be fetched. */
  readonly ignoresContent?: true;
  /** Whether the stream is unlikely to be needed again soon. */
  isDormant?(state: State): boolean;
  /** For streams that never end. */
  readonly checkpoint?: CheckpointFormat<State>;
}

export type NewEvent = EventBody & Record<string, unknown>;

export interface Decision<State> {
  readonly events: readonly NewEvent[];
  /** The fields that tie each event to its stream. The default is `{ stream }`. */
  readonly stamp?: object;
  /** What the events lead to, from a decider that has folded them already. */
  readonly state?: State;
}

export interface CheckpointFormat<State> {
  /** A name and a version. Raise the version whenever the state or `evolve` changes: older checkpoints then go unread. */
  readonly fold: `${string}.${number}`;
  /** Reads a state as `stateJson` wrote it. */
  readonly schema: z.ZodType<State>;
  /** Roughly how many bytes the state takes. */
  weigh(state: State): number;
}

export function evolveAll<State, Event>(
  decider: Decider<State, never, Event>,
  state: State,
  events: readonly Event[],
): State {
  return decider.evolveAll?.(state, events) ?? events.reduce((it, event) => decider.evolve(it, event), state);
}

/** Maps and sets become lists of their entries, and `Infinity` becomes null. */
export function stateJson(state: unknown): string {
  return JSON.stringify(state, (_key, value: unknown) =>
    value instanceof Map || value instanceof Set ? [...value] : value,
  );
}
