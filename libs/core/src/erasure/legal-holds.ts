// Legal holds, and the clearance that an erasure needs for each run. Both are in one stream, so of a legal hold and an
// erasure that race for a run, the expected revision lets only one have it.
import {
  legalHoldEvent,
  legalHoldRecord,
  refuse,
  shorten,
  type LegalHoldChange,
  type LegalHoldEvent,
  type LegalHoldEventBody,
  type Refusal,
} from '@belay/contracts';
import { z } from 'zod';
import type { Decider } from '../decider.ts';
import { without } from './erasure.ts';

export const LEGAL_HOLDS_STREAM = 'legal-holds';

const storedLegalHold = legalHoldRecord.extend({
  subjectHash: z.string().optional(),
  maskedHashes: z.array(z.string()).optional(),
  /** Those that it kept when it was placed. Empty after the release. */
  runIds: z.array(z.string()),
});
export type StoredLegalHold = z.infer<typeof storedLegalHold>;

const legalHoldsState = z.object({
  /** Includes those that were released. */
  placed: z.array(storedLegalHold),
  /** By erasure, until it ends. */
  cleared: z.record(z.string(), z.array(z.string())),
});
export type LegalHoldsState = z.infer<typeof legalHoldsState>;

export type LegalHoldsCommand =
  | LegalHoldChange
  /** `placed` is how many legal holds had been placed when these runs were found to be free of them. */
  | { readonly type: 'clear'; readonly erasureId: string; readonly runIds: string[]; readonly placed: number }
  | { readonly type: 'close'; readonly erasureId: string };

export const legalHoldsDecider: Decider<LegalHoldsState, LegalHoldsCommand, LegalHoldEvent> = {
  schema: legalHoldEvent,
  initialState: { placed: [], cleared: {} },
  evolve: evolveLegalHolds,
  decide: decideLegalHolds,
  checkpoint: {
    fold: 'legal-holds.2',
    schema: legalHoldsState,
    weigh: (state) =>
      state.placed.reduce(
        (sum, { runIds }) => sum + 300 + 40 * runIds.length,
        40 * clearedRuns(state).length,
      ),
  },
};

function evolveLegalHolds(
  state: LegalHoldsState,
  event: LegalHoldEventBody & { at: string },
): LegalHoldsState {
  const { placed, cleared } = state;
  switch (event.type) {
    case 'legal_hold_placed':
      return { placed: [...placed, storedLegalHold.parse(event)], cleared };
    case 'legal_hold_released': {
      const { legalHoldId, by, at } = event;
      const release = (it: StoredLegalHold): StoredLegalHold =>
        it.legalHoldId === legalHoldId ? { ...it, runIds: [], released: { by, at } } : it;
      return { placed: placed.map(release), cleared };
    }
    case 'clearance_given': {
      const { erasureId, runIds } = event;
      return { placed, cleared: { ...cleared, [erasureId]: [...(cleared[erasureId] ?? []), ...runIds] } };
    }
    case 'clearance_closed': {
      const { [event.erasureId]: _closed, ...open } = cleared;
      return { placed, cleared: open };
    }
  }
}

function decideLegalHolds(
  state: LegalHoldsState,
  command: LegalHoldsCommand,
): LegalHoldEventBody[] | Refusal {
  switch (command.type) {
    case 'legal_hold_placed':
      if (findLegalHold(state, command.legalHoldId)) return [];
      return [{ ...command, runIds: without(command.runIds, clearedRuns(state)) }];
    case 'legal_hold_released': {
      const found = findLegalHold(state, command.legalHoldId);
      if (found) return found.released ? [] : [command];
      return refuse(
        'not_found',
        `There is no legal hold ${JSON.stringify(shorten(command.legalHoldId, 64))}.`,
      );
    }
    case 'clear': {
      const { erasureId, placed } = command;
      const runIds = without(command.runIds, state.cleared[erasureId] ?? []);
      const isStale = placed !== state.placed.length;
      return isStale || runIds.length === 0 ? [] : [{ type: 'clearance_given', erasureId, runIds }];
    }
    case 'close':
      return state.cleared[command.erasureId]
        ? [{ type: 'clearance_closed', erasureId: command.erasureId }]
        : [];
  }
}

export function findLegalHold({ placed }: LegalHoldsState, legalHoldId: string): StoredLegalHold | undefined {
  return placed.find((it) => it.legalHoldId === legalHoldId);
}

export function clearedRuns({ cleared }: LegalHoldsState): string[] {
  return Object.values(cleared).flat();
}
