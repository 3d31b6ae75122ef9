// One firing of a trigger: read its list if it has one, then start a run for each item, a few at a time.
import {
  firingEvent,
  LIMITS,
  refuse,
  shorten,
  type FiringEvent,
  type FiringEventBody,
  type Json,
  type Listing,
  type Refusal,
  type Tally,
} from '@belay/contracts';
import type { Decider } from '../decider.ts';
import { nextLook } from '../run/timing.ts';
import { firingStream } from './names.ts';

export type FiringCause = Omit<Extract<FiringEventBody, { type: 'firing_started' }>, 'type'>;

export interface FiringState extends Tally {
  readonly cause: FiringCause;
  readonly startedAt: number;
  readonly takes: readonly string[];
  /** Undefined until the list is read. */
  readonly items: readonly Json[] | undefined;
  readonly repeats?: readonly number[] | undefined;
  readonly firstError: string | null;
  readonly ended: boolean;
}

export type Admitted = 'started' | 'known' | { readonly error: string };

export type FiringCommand =
  /** With `error`, it ends at once. */
  | { readonly type: 'start'; readonly cause: FiringCause; readonly error?: string }
  | { readonly type: 'take_list'; readonly takeId: string }
  | { readonly type: 'record_list'; readonly listing: Listing; readonly repeats?: number[] }
  | { readonly type: 'record_admitted'; readonly from: number; readonly results: readonly Admitted[] }
  | { readonly type: 'abandon'; readonly error: string };

export type FiringWork =
  | { readonly kind: 'read_list'; readonly lookAgainAt: number }
  | { readonly kind: 'admit'; readonly from: number; readonly to: number };

const ITEMS_AT_ONCE = 64;
const LONGEST_LOOK_MS = 30_000;
const ERROR_LENGTH = 1000;
const NONE: Tally = { started: 0, known: 0, refused: 0 };

export type AddressedFiringCommand = FiringCommand & { readonly firingId: string };

export const firingDecider: Decider<FiringState | undefined, AddressedFiringCommand, FiringEvent> = {
  schema: firingEvent,
  initialState: undefined,
  evolve: evolveFiring,
  decide(state, command) {
    const { firingId } = command;
    const events = decideFiring(state, command);
    return 'code' in events ? events : { events, stamp: { stream: firingStream(firingId), firingId } };
  },
  isDormant: (state) => state?.ended ?? true,
};

export function evolveFiring(
  state: FiringState | undefined,
  event: FiringEventBody & { readonly at: string },
): FiringState {
  if (event.type === 'firing_started') return begun(event, Date.parse(event.at));
  if (state === undefined) throw new Error(`A firing cannot begin with ${event.type}.`);
  return after(state, event);
}

function begun(cause: FiringCause, startedAt: number): FiringState {
  const items = cause.hasList ? undefined : [null];
  return { ...NONE, cause, startedAt, takes: [], items, firstError: null, ended: false };
}

function after(state: FiringState, event: Exclude<FiringEventBody, { type: 'firing_started' }>): FiringState {
  switch (event.type) {
    case 'list_taken':
      return { ...state, takes: [...state.takes, event.takeId] };
    case 'list_read':
      return { ...state, items: event.items, repeats: event.repeats };
    case 'items_admitted':
      return {
        ...state,
        started: state.started + event.started,
        known: state.known + event.known,
        refused: state.refused + event.refused,
        firstError: state.firstError ?? event.errors[0] ?? null,
      };
    case 'firing_ended':
      return { ...state, ended: true };
  }
}

export function decideFiring(
  state: FiringState | undefined,
  command: FiringCommand,
): FiringEventBody[] | Refusal {
  if (command.type === 'start') {
    if (state) return [];
    const { cause, error } = command;
    return [{ type: 'firing_started', ...cause }, ...(error ? [ending(begun(cause, 0), error)] : [])];
  }
  if (state === undefined) return refuse('not_found', 'There is no such firing.');
  if (state.ended) return [];
  switch (command.type) {
    case 'abandon':
      return [ending(state, command.error)];
    case 'take_list':
      if (state.items || state.takes.includes(command.takeId)) return [];
      return state.takes.length < LIMITS.crashes
        ? [{ type: 'list_taken', takeId: command.takeId }]
        : [ending(state, `${LIMITS.crashes} executors began to read the list, and none reported.`)];
    case 'record_list':
      if (state.items) return [];
      if ('error' in command.listing) return [ending(state, command.listing.error)];
      return endingIfDone(state, {
        type: 'list_read',
        items: command.listing.items,
        ...(command.repeats?.length && { repeats: command.repeats }),
      });
    case 'record_admitted':
      return state.items && command.from === done(state) ? endingIfDone(state, tallied(command.results)) : [];
  }
}

/** Undefined once it has ended. */
export function dueFiring(state: FiringState, now: number): FiringWork | undefined {
  if (state.ended) return undefined;
  if (state.items === undefined)
    return { kind: 'read_list', lookAgainAt: nextLook(now, state.startedAt, LONGEST_LOOK_MS) };
  const from = done(state);
  return { kind: 'admit', from, to: Math.min(state.items.length, from + ITEMS_AT_ONCE) };
}

type Step = Extract<FiringEventBody, { type: 'list_read' | 'items_admitted' }>;

function done({ started, known, refused }: Tally): number {
  return started + known + refused;
}

function tallied(results: readonly Admitted[]): Step {
  const errors = results.flatMap((it) => (typeof it === 'string' ? [] : shorten(it.error, ERROR_LENGTH)));
  const started = results.filter((it) => it === 'started').length;
  const known = results.length - started - errors.length;
  return { type: 'items_admitted', started, known, refused: errors.length, errors };
}

function endingIfDone(before: FiringState, step: Step): FiringEventBody[] {
  const state = after(before, step);
  return done(state) === state.items?.length ? [step, ending(state, state.firstError)] : [step];
}

function ending(
  { cause, items, started, known, refused }: FiringState,
  error: string | null,
): FiringEventBody {
  return {
    type: 'firing_ended',
    definition: cause.definition,
    trigger: cause.trigger,
    found: items?.length ?? 0,
    started,
    known,
    refused,
    error: error && shorten(error, ERROR_LENGTH),
  };
}
