// One erasure. It takes its runs a batch at a time, and records each step so that any ledger can take the next.
import {
  erasureEvent,
  hashOf,
  type ErasureEvent,
  type ErasureEventBody,
  type HeldBack,
} from '@belay/contracts';
import type { Decider } from '../decider.ts';

type Body<Type> = Omit<Extract<ErasureEventBody, { type: Type }>, 'type'>;
export type ErasureOrder = Body<'erasure_requested'>;
export type Traces = Body<'erasure_marked'>;

export interface ErasureBatch extends Traces {
  readonly number: number;
  readonly isRemoved: boolean;
}

export interface ErasureState {
  readonly order: ErasureOrder;
  readonly runIds: readonly string[];
  /** Those that no batch has taken yet. */
  readonly left: readonly string[];
  readonly waiting: readonly HeldBack[];
  readonly batch: ErasureBatch | undefined;
  readonly batches: number;
  readonly origins: readonly string[];
  readonly plainNames?: true | undefined;
  /** What is deleted, but not yet freed. */
  readonly unfreed: readonly string[];
  /** Undefined until it has ended. */
  readonly remaining: readonly string[] | undefined;
}

export type ErasureCommand =
  /** For an erasure that exists, it only adds the runs that are new. */
  | { readonly type: 'request'; readonly order: ErasureOrder }
  | { readonly type: 'widen'; readonly runIds: readonly string[] }
  | { readonly type: 'wait'; readonly waiting: readonly HeldBack[] }
  | { readonly type: 'mark'; readonly traces: Traces }
  | { readonly type: 'record_removed'; readonly batch: number }
  | { readonly type: 'record_purged'; readonly batch: number; readonly unfreed: string[] }
  | { readonly type: 'end'; readonly remaining: readonly string[] };

export const erasureDecider: Decider<ErasureState | undefined, ErasureCommand, ErasureEvent> = {
  schema: erasureEvent,
  initialState: undefined,
  evolve: evolveErasure,
  decide: decideErasure,
  isDormant: (state) => state === undefined || state.remaining !== undefined,
};

export function erasureStream(erasureId: string): string {
  return `erasure-${erasureId}`;
}

export function isErasureStream(stream: string): boolean {
  return stream.startsWith('erasure-');
}

export function evolveErasure(state: ErasureState | undefined, event: ErasureEventBody): ErasureState {
  if (event.type === 'erasure_requested') {
    const { by, reason, runIds, expired } = event;
    const begun = {
      waiting: [],
      batch: undefined,
      batches: 0,
      origins: [],
      unfreed: [],
      remaining: undefined,
    };
    return { order: { by, reason, runIds, expired }, runIds, left: runIds, ...begun };
  }
  if (state === undefined) throw new Error(`An erasure cannot begin with ${event.type}.`);
  switch (event.type) {
    case 'erasure_widened':
      return { ...state, runIds: state.runIds.concat(event.runIds), left: state.left.concat(event.runIds) };
    case 'erasure_waiting':
      return { ...state, waiting: event.waiting };
    case 'erasure_marked': {
      const { runIds, streams, contents, origins } = event;
      return {
        ...state,
        left: without(state.left, runIds),
        waiting: state.waiting.filter(({ runId }) => !runIds.includes(runId)),
        batch: { runIds, streams, contents, origins, number: state.batches, isRemoved: false },
        batches: state.batches + 1,
        plainNames: state.plainNames ?? event.plainNames,
        origins: [...new Set([...state.origins, ...origins])],
      };
    }
    case 'erasure_removed':
      return { ...state, batch: state.batch && { ...state.batch, isRemoved: true } };
    case 'erasure_purged':
      return { ...state, batch: undefined, unfreed: event.unfreed };
    case 'erasure_ended':
      return { ...state, remaining: event.remaining };
  }
}

/** Two ledgers may take the same step, so a command that comes second changes nothing. */
export function decideErasure(state: ErasureState | undefined, command: ErasureCommand): ErasureEventBody[] {
  if (state === undefined)
    return command.type === 'request' ? [{ type: 'erasure_requested', ...command.order }] : [];
  if (state.remaining) return [];
  const { batch, left } = state;
  switch (command.type) {
    case 'request':
    case 'widen': {
      const runIds = without(command.type === 'widen' ? command.runIds : command.order.runIds, state.runIds);
      return runIds.length > 0 ? [{ type: 'erasure_widened', runIds }] : [];
    }
    case 'wait': {
      const waiting = [...command.waiting];
      return hashOf(waiting) === hashOf(state.waiting) ? [] : [{ type: 'erasure_waiting', waiting }];
    }
    case 'mark':
      return batch || without(command.traces.runIds, left).length > 0
        ? []
        : [{ type: 'erasure_marked', ...command.traces }];
    case 'record_removed':
      return batch?.number === command.batch && !batch.isRemoved ? [{ type: 'erasure_removed' }] : [];
    case 'record_purged':
      return batch?.number === command.batch && batch.isRemoved
        ? [{ type: 'erasure_purged', unfreed: command.unfreed }]
        : [];
    case 'end':
      return batch || left.length > 0 ? [] : [{ type: 'erasure_ended', remaining: [...command.remaining] }];
  }
}

export function without(items: readonly string[], others: readonly string[]): string[] {
  const unwanted = new Set(others);
  return items.filter((it) => !unwanted.has(it));
}
