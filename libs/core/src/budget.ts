// One budget, for one key, in one window.
import {
  budgetEvent,
  hashOf,
  hold as holdSchema,
  refuse,
  type BudgetEvent,
  type BudgetEventBody,
  type BudgetSpec,
  type Hold,
  type Refusal,
} from '@belay/contracts';
import Big from 'big.js';
import { z } from 'zod';
import type { Decider } from './decider.ts';

export interface OpenHold extends Hold {
  readonly runId: string;
  readonly purpose: string;
}

export interface BudgetState {
  /** Settled amounts and open holds together. */
  readonly used: string;
  /** Only holds whose fate is undecided, so the state stays small however much is spent. */
  readonly open: readonly OpenHold[];
  readonly holdsMade: number;
}

export type Reservation = Omit<OpenHold, 'holdId'>;

export type BudgetCommand =
  /** Without a limit, it is for something that has already happened, and cannot be refused. */
  | { readonly type: 'reserve'; readonly reservation: Reservation; readonly limit?: string }
  | { readonly type: 'settle'; readonly holdId: number; readonly spent: string; readonly returned?: string };

export const UNUSED_BUDGET: BudgetState = { used: '0', open: [], holdsMade: 0 };

export const budgetDecider: Decider<BudgetState, BudgetCommand, BudgetEvent> = {
  schema: budgetEvent,
  initialState: UNUSED_BUDGET,
  evolve: evolveBudget,
  decide: decideBudget,
  checkpoint: {
    fold: 'budget.2',
    schema: z.object({
      used: z.string(),
      open: z.array(holdSchema.extend({ runId: z.string(), purpose: z.string() })),
      holdsMade: z.int(),
    }),
    weigh: ({ open }) => 250 * open.length,
  },
};

export function budgetStream({ budget, key, window }: Pick<Hold, 'budget' | 'key' | 'window'>): string {
  return `budget-${hashOf([budget, key, window]).slice(0, 32)}`;
}

export function evolveBudget(state: BudgetState, event: BudgetEventBody): BudgetState {
  if (event.type === 'budget_settled') {
    const open = state.open.filter(({ holdId }) => holdId !== event.holdId);
    return { ...state, open, used: usedAfter(state.used, event) };
  }
  const { holdId, budget, key, window, amount, runId, purpose } = event;
  const open = [...state.open, { holdId, budget, key, window, amount, runId, purpose }];
  return { open, used: usedAfter(state.used, event), holdsMade: state.holdsMade + 1 };
}

export function usedAfter(used: string, event: BudgetEventBody): string {
  const before = new Big(used);
  if (event.type === 'budget_held') return before.plus(event.amount).toFixed();
  return before
    .minus(event.held)
    .plus(event.spent)
    .minus(event.returned ?? 0)
    .toFixed();
}

export function decideBudget(state: BudgetState, command: BudgetCommand): BudgetEventBody[] | Refusal {
  if (command.type === 'settle') {
    const { holdId, spent, returned } = command;
    const hold = state.open.find((it) => it.holdId === holdId);
    return hold
      ? [{ type: 'budget_settled', holdId, held: hold.amount, spent, ...(returned && { returned }) }]
      : [];
  }
  const { reservation, limit } = command;
  if (holdFor(state, reservation)) return [];
  if (limit === undefined || new Big(reservation.amount).lte(remainder(limit, state.used)))
    return [{ type: 'budget_held', holdId: state.holdsMade, ...reservation }];
  const left = remainder(limit, state.used);
  const whose = reservation.key === '' ? '' : ` for ${JSON.stringify(reservation.key)}`;
  return refuse(
    'forbidden',
    `The budget ${reservation.budget}${whose} is exhausted: ${left} of ${limit} is left, and this needs ${reservation.amount}.`,
  );
}

export function holdFor(
  { open }: BudgetState,
  { runId, purpose, amount }: Reservation,
): OpenHold | undefined {
  return open.find((hold) => hold.runId === runId && hold.purpose === purpose && hold.amount === amount);
}

/** Whether `amount` would fit if every open hold came to nothing. */
export function mayFitLater({ used, open }: BudgetState, amount: string, limit: string): boolean {
  return open
    .reduce((total, hold) => total.minus(hold.amount), new Big(used))
    .plus(amount)
    .lte(limit);
}

export function remainder(limit: string, used: string): string {
  const left = new Big(limit).minus(used);
  return left.lt(0) ? '0' : left.toFixed();
}

export function smallerOf(a: string, b: string): string {
  return new Big(a).lte(b) ? a : b;
}

export function sumOf(a: string, b: string): string {
  return new Big(a).plus(b).toFixed();
}

/** A number as the decimal that it was written as: 0.1, not its nearest double. */
export function decimalOf(amount: number): string {
  return new Big(amount).abs().toFixed();
}

const formats = new Map<string, Intl.DateTimeFormat>();

/** The name of the window that `now` falls in, in the budget's own time zone. */
export function windowOf({ per, timezone }: Pick<BudgetSpec, 'per' | 'timezone'>, now: number): string {
  if (per === 'total') return 'total';
  // At most one entry for each time zone that exists.
  const format =
    formats.get(timezone) ?? new Intl.DateTimeFormat('en-US', { ...WINDOW_PARTS, timeZone: timezone });
  formats.set(timezone, format);
  const part = Object.fromEntries(format.formatToParts(now).map(({ type, value }) => [type, value]));
  const month = `${part['year']}-${part['month']}`;
  if (per === 'month') return month;
  const day = `${month}-${part['day']}`;
  // The offset tells apart the two hours that share a name when clocks go back.
  return per === 'day'
    ? day
    : `${day}T${part['hour']}${part['timeZoneName']?.replace('GMT', '') || '+00:00'}`;
}

const WINDOW_PARTS = {
  year: 'numeric',
  month: '2-digit',
  day: '2-digit',
  hour: '2-digit',
  hourCycle: 'h23',
  timeZoneName: 'longOffset',
} as const;
