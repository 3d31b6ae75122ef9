// Keys, halts and the settings of belay.yaml that no run pins.
import {
  hashOf,
  refuse,
  type AlertSpec,
  type BudgetSpec,
  type ControlEventBody,
  type Halt,
  type HaltRequest,
  type HaltTarget,
  type KeyGrant,
  type KeyInfo,
  type Refusal,
} from '@belay/contracts';

export const CONTROL_STREAM = 'control';

export interface Settings {
  readonly budgets: readonly BudgetSpec[];
  readonly alerts: readonly AlertSpec[];
}

export interface ControlState {
  /** By id. */
  readonly keys: ReadonlyMap<string, KeyInfo & { readonly keyHash: string }>;
  readonly halts: readonly Halt[];
  /** Lifted ones too, so that lifting one twice is no mistake. */
  readonly haltsPlaced: readonly Halt[];
  readonly settings: Settings;
  readonly settingsHashes: readonly string[];
  /** Since when each webhook URL has been in the settings without a break. Older events are not its business. */
  readonly webhooksSince: ReadonlyMap<string, string>;
}

export type ControlCommand = { readonly by: string } & (
  | { readonly type: 'create_key'; readonly grant: KeyGrant; readonly keyHash: string }
  | { readonly type: 'revoke_key'; readonly keyId: string }
  | { readonly type: 'place_halt'; readonly halt: HaltRequest }
  | { readonly type: 'lift_halt'; readonly haltId: string }
  | { readonly type: 'publish_settings'; readonly settings: Settings; readonly ifNew: boolean }
);

export const INITIAL_CONTROL: ControlState = {
  keys: new Map(),
  halts: [],
  haltsPlaced: [],
  settings: { budgets: [], alerts: [] },
  settingsHashes: [],
  webhooksSince: new Map(),
};

/** Derived from the key's hash, so that a repeated request makes one key and a lookup needs no index. */
export function keyIdOf(keyHash: string): string {
  return `key_${keyHash.slice(0, 16)}`;
}

export function evolveControl(state: ControlState, event: ControlEventBody & { at: string }): ControlState {
  const { at, by } = event;
  switch (event.type) {
    case 'key_created': {
      const { keyId, keyHash, name, scopes, definition } = event;
      const key = {
        keyId,
        keyHash,
        name,
        scopes,
        definition,
        createdAt: at,
        createdBy: by,
        revokedAt: null,
        revokedBy: null,
      };
      return { ...state, keys: new Map(state.keys).set(keyId, key) };
    }
    case 'key_revoked': {
      const key = state.keys.get(event.keyId);
      return key
        ? { ...state, keys: new Map(state.keys).set(key.keyId, { ...key, revokedAt: at, revokedBy: by }) }
        : state;
    }
    case 'halt_placed': {
      const { haltId, definition, tool, reason } = event;
      const halt = { haltId, definition, tool, reason, by, at };
      return { ...state, halts: [...state.halts, halt], haltsPlaced: [...state.haltsPlaced, halt] };
    }
    case 'halt_lifted':
      return { ...state, halts: state.halts.filter(({ haltId }) => haltId !== event.haltId) };
    case 'settings_published': {
      const { budgets, alerts, settingsHash } = event;
      return {
        ...state,
        settings: { budgets, alerts },
        settingsHashes: [...state.settingsHashes, settingsHash],
        webhooksSince: new Map(
          alerts.map(({ webhook: { url } }) => [url, state.webhooksSince.get(url) ?? at]),
        ),
      };
    }
  }
}

export function decideControl(state: ControlState, command: ControlCommand): ControlEventBody[] | Refusal {
  const { by } = command;
  switch (command.type) {
    case 'create_key': {
      const { grant, keyHash } = command;
      const keyId = keyIdOf(keyHash);
      return state.keys.has(keyId) ? [] : [{ type: 'key_created', keyId, keyHash, ...grant, by }];
    }
    case 'revoke_key': {
      const key = state.keys.get(command.keyId);
      if (key === undefined) return refuse('not_found', `There is no key ${command.keyId}.`);
      return key.revokedAt === null ? [{ type: 'key_revoked', keyId: key.keyId, by }] : [];
    }
    case 'place_halt':
      if (haltOn(state, command.halt)) return [];
      return [{ type: 'halt_placed', haltId: `halt_${state.haltsPlaced.length + 1}`, ...command.halt, by }];
    case 'lift_halt': {
      const halt = state.haltsPlaced.find(({ haltId }) => haltId === command.haltId);
      if (halt === undefined) return refuse('not_found', `There is no halt ${command.haltId}.`);
      return state.halts.includes(halt) ? [{ type: 'halt_lifted', haltId: halt.haltId, by }] : [];
    }
    case 'publish_settings': {
      const { budgets, alerts } = command.settings;
      const settingsHash = hashOf({ budgets, alerts });
      const seen = command.ifNew ? state.settingsHashes : state.settingsHashes.slice(-1);
      if (seen.includes(settingsHash)) return [];
      return [{ type: 'settings_published', settingsHash, budgets: [...budgets], alerts: [...alerts], by }];
    }
  }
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
