// Keys, sign-outs, halts and the settings of belay.yaml that no run pins.
import {
  alertSpec,
  budgetSpec,
  controlEvent,
  halt as haltSchema,
  hashOf,
  keyRecord,
  refuse,
  role,
  type ControlEvent,
  type ControlEventBody,
  type Halt,
  type HaltSpec,
  type HaltTarget,
  type Refusal,
} from '@belay/contracts';
import { z } from 'zod';
import type { Decider } from './decider.ts';
import { decideKeys, evolveKeys, isKeyEvent, type KeyCommand, type KeysState } from './keys.ts';
import { mergeSettings, partHashes, type FolderPast, type Settings } from './publishing.ts';

export const CONTROL_STREAM = 'control';

export interface ControlState extends KeysState {
  readonly halts: readonly Halt[];
  /** Includes lifted halts, so that lifting one twice is not an error. */
  readonly haltsPlaced: readonly Halt[];
  readonly settings: Settings;
  readonly settingsHash?: string;
  /** The hash of every budget, role and list of alerts that was ever published. */
  readonly publishedParts: ReadonlySet<string>;
  /** The event since which each webhook URL has been in the settings. It gets no alerts for earlier events. */
  readonly webhooksSince: ReadonlyMap<string, Addition>;
  /** The sign-ins that were ended early, each with the time at which it would have expired. */
  readonly signedOut: ReadonlyMap<string, string>;
}

export type Addition = Pick<ControlEvent, 'hash' | 'at'>;

/** A seal that a ledger made, and that the store no longer holds. */
export interface LostSeal {
  readonly hash: string;
  readonly at?: string | undefined;
}

export type ControlCommand = { readonly by: string } & (
  | KeyCommand
  | { readonly type: 'sign_out'; readonly signInId: string; readonly expiresAt: string }
  | { readonly type: 'place_halt'; readonly halt: HaltSpec }
  | { readonly type: 'halt_for_restore'; readonly lost: LostSeal; readonly reason: string }
  | { readonly type: 'lift_halt'; readonly haltId: string }
  | { readonly type: 'publish_settings'; readonly settings: Settings; readonly folder?: FolderPast }
);

export const INITIAL_CONTROL: ControlState = {
  keys: new Map(),
  keyIds: new Map(),
  halts: [],
  haltsPlaced: [],
  settings: { budgets: [], alerts: [] },
  publishedParts: new Set(),
  webhooksSince: new Map(),
  signedOut: new Map(),
};

type TimedControlEvent = ControlEventBody & Addition;

function mapOf<Value>(value: z.ZodType<Value>): z.ZodType<Map<string, Value>> {
  return z.array(z.tuple([z.string(), value])).transform((entries) => new Map(entries));
}

export const controlDecider: Decider<ControlState, ControlCommand, ControlEvent> = {
  schema: controlEvent,
  initialState: INITIAL_CONTROL,
  evolve: evolveControl,
  evolveAll: evolveControlAll,
  decide: decideControl,
  checkpoint: {
    fold: 'control.4',
    schema: z.object({
      keys: mapOf(keyRecord.extend({ keyHash: z.string() })),
      keyIds: mapOf(z.string()),
      halts: z.array(haltSchema),
      haltsPlaced: z.array(haltSchema),
      settings: z.object({
        budgets: z.array(budgetSpec),
        alerts: z.array(alertSpec),
        roles: z.array(role).optional(),
      }),
      settingsHash: z.string().optional(),
      publishedParts: z.array(z.string()).transform((parts) => new Set(parts)),
      webhooksSince: mapOf(z.object({ hash: z.string(), at: z.string() })),
      signedOut: mapOf(z.string()),
    }),
    weigh: ({ keyIds, haltsPlaced, publishedParts, signedOut }) =>
      400 * (keyIds.size + haltsPlaced.length + publishedParts.size + signedOut.size),
  },
};

export function evolveControl(state: ControlState, event: TimedControlEvent): ControlState {
  return evolveControlAll(state, [event]);
}

/** Keys depend on no other event, so they are folded apart, with one copy of their tables. */
function evolveControlAll(state: ControlState, events: readonly TimedControlEvent[]): ControlState {
  return { ...events.reduce(evolveHaltsAndSettings, state), ...evolveKeys(state, events.filter(isKeyEvent)) };
}

function evolveHaltsAndSettings(state: ControlState, event: TimedControlEvent): ControlState {
  const { at, by } = event;
  switch (event.type) {
    case 'key_created':
    case 'key_rotated':
    case 'key_revoked':
      return state;
    case 'signed_out': {
      const unexpired = [...state.signedOut].filter(([, expiresAt]) => expiresAt > at);
      return { ...state, signedOut: new Map([...unexpired, [event.signInId, event.expiresAt]]) };
    }
    case 'halt_placed': {
      const { haltId, definition, tool, reason, lostSeal } = event;
      const halt = { haltId, definition, tool, reason, lostSeal, by, at };
      return { ...state, halts: [...state.halts, halt], haltsPlaced: [...state.haltsPlaced, halt] };
    }
    case 'halt_lifted':
      return { ...state, halts: state.halts.filter(({ haltId }) => haltId !== event.haltId) };
    case 'settings_published': {
      const { budgets, alerts, roles, settingsHash, hash } = event;
      return {
        ...state,
        settings: { budgets, alerts, ...(roles && { roles }) },
        settingsHash,
        publishedParts: new Set([...state.publishedParts, ...Object.values(partHashes(event))]),
        webhooksSince: new Map(
          alerts.map(({ webhook: { url } }) => [url, state.webhooksSince.get(url) ?? { hash, at }]),
        ),
      };
    }
  }
}

export function decideControl(state: ControlState, command: ControlCommand): ControlEventBody[] | Refusal {
  const { by } = command;
  switch (command.type) {
    case 'create_key':
    case 'rotate_key':
    case 'revoke_key':
      return decideKeys(state, command);
    case 'sign_out': {
      const { signInId, expiresAt } = command;
      return state.signedOut.has(signInId) ? [] : [{ type: 'signed_out', signInId, expiresAt, by }];
    }
    case 'place_halt':
      if (haltOn(state, command.halt)) return [];
      return [{ type: 'halt_placed', haltId: nextHaltId(state), ...command.halt, by }];
    case 'halt_for_restore': {
      const { lost, reason } = command;
      if (haltForLoss(state, lost)) return [];
      return [{ type: 'halt_placed', haltId: nextHaltId(state), reason, lostSeal: lost.hash, by }];
    }
    case 'lift_halt': {
      const halt = state.haltsPlaced.find(({ haltId }) => haltId === command.haltId);
      if (halt === undefined) return refuse('not_found', `There is no halt ${command.haltId}.`);
      return state.halts.some(({ haltId }) => haltId === halt.haltId)
        ? [{ type: 'halt_lifted', haltId: halt.haltId, by }]
        : [];
    }
    case 'publish_settings': {
      const { settings, folder } = command;
      const {
        budgets,
        alerts,
        roles = [],
      } = folder ? mergeSettings(state.settings, settings, state.publishedParts, folder) : settings;
      const parts = {
        budgets: [...budgets],
        alerts: [...alerts],
        ...(roles.length > 0 && { roles: [...roles] }),
      };
      const settingsHash = hashOf(parts);
      if (settingsHash === state.settingsHash) return [];
      return [{ type: 'settings_published', settingsHash, ...parts, by }];
    }
  }
}

function nextHaltId({ haltsPlaced }: ControlState): string {
  return `halt_${haltsPlaced.length + 1}`;
}

/**
 * The halt, lifted or not, that already covers this loss. After a restore each ledger misses a different seal, so one
 * halt covers every seal that was made before it.
 */
export function haltForLoss({ haltsPlaced }: ControlState, lost: LostSeal): Halt | undefined {
  return haltsPlaced.findLast(
    ({ lostSeal, at }) => lostSeal !== undefined && (lostSeal === lost.hash || (lost.at ?? at) < at),
  );
}

/** The halt on exactly this target. */
export function haltOn({ halts }: ControlState, { definition, tool }: HaltTarget): Halt | undefined {
  return halts.find((halt) => halt.definition === definition && halt.tool === tool);
}

/** A halt that covers work of this definition: on `tool`, or on the model or the guard if that is undefined. */
export function haltCovering(
  { halts }: ControlState,
  definition: string,
  tool: string | undefined,
): Halt | undefined {
  return halts.find((halt) => (halt.definition ?? definition) === definition && (halt.tool ?? tool) === tool);
}

export function describeHalt({ definition, tool, reason, by }: Halt): string {
  const target = [tool, definition].filter((part) => part !== undefined).join(' in ') || 'everything';
  return `${by} halted ${target}${reason ? `: ${reason}` : '.'}`;
}
