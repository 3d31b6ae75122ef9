// API keys: their identities, names, secrets and last uses.
import {
  keyUseEvent,
  refuse,
  RESERVED_NAMES,
  type Account,
  type ControlEventBody,
  type KeyGrant,
  type KeyRecord,
  type KeyUseEvent,
  type Refusal,
} from '@belay/contracts';
import { z } from 'zod';
import type { Decider } from './decider.ts';

type Key = KeyRecord & { readonly keyHash: string };
type KeyEvent = Extract<ControlEventBody, { type: 'key_created' | 'key_rotated' | 'key_revoked' }>;

export interface KeysState {
  /** By id. */
  readonly keys: ReadonlyMap<string, Key>;
  /** By the hash of every secret ever issued, so that a repeated request brings no old secret back. */
  readonly keyIds: ReadonlyMap<string, string>;
}

export type KeyCommand = { readonly by: string; readonly issuedTo?: Account | undefined } & (
  | {
      readonly type: 'create_key';
      readonly grant: KeyGrant;
      readonly keyHash: string;
      readonly numbered?: boolean | undefined;
    }
  | { readonly type: 'rotate_key'; readonly keyId: string; readonly keyHash: string }
  | { readonly type: 'revoke_key'; readonly keyId: string }
);

/** Derived from the hash of the key's first secret. */
export function keyIdOf(keyHash: string): string {
  return `key_${keyHash.slice(0, 16)}`;
}

/** The key whose present secret has this hash. It may be revoked. */
export function keyWithHash({ keys, keyIds }: KeysState, keyHash: string): Key | undefined {
  const key = keys.get(keyIds.get(keyHash) ?? '');
  return key?.keyHash === keyHash ? key : undefined;
}

export function liveKeys({ keys }: KeysState): Key[] {
  return [...keys.values()].filter(({ revokedAt }) => revokedAt === null);
}

export function noSuchKey(keyId: string): Refusal {
  return refuse('not_found', `There is no key ${keyId}.`);
}

export function isKeyEvent<Event extends ControlEventBody>(event: Event): event is Event & KeyEvent {
  return event.type.startsWith('key_');
}

export function evolveKeys(state: KeysState, events: readonly (KeyEvent & { at: string })[]): KeysState {
  if (events.length === 0) return { keys: state.keys, keyIds: state.keyIds };
  const [keys, keyIds] = [new Map(state.keys), new Map(state.keyIds)];
  for (const event of events) {
    const key = evolveKey(keys.get(event.keyId), event);
    if (key === undefined) continue;
    keys.set(key.keyId, key);
    keyIds.set(key.keyHash, key.keyId);
  }
  return { keys, keyIds };
}

function evolveKey(key: Key | undefined, event: KeyEvent & { at: string }): Key | undefined {
  const { keyId, at, by } = event;
  if (event.type === 'key_revoked') return key && { ...key, revokedAt: at, revokedBy: by };
  const { keyHash, issuedTo } = event;
  if (event.type === 'key_rotated') return key && { ...key, keyHash, issuedTo, rotatedAt: at, rotatedBy: by };
  const { name, scopes, roles, definition } = event;
  const history = { createdAt: at, createdBy: by, revokedAt: null, revokedBy: null };
  return { keyId, keyHash, issuedTo, name, scopes, roles, definition, ...history };
}

export function decideKeys(state: KeysState, command: KeyCommand): KeyEvent[] | Refusal {
  const { by, issuedTo } = command;
  const issue = { by, ...(issuedTo && { issuedTo }) };
  if ('keyHash' in command && state.keyIds.has(command.keyHash)) return [];
  if (command.type === 'create_key') {
    const { grant, keyHash, numbered = false } = command;
    const name = freeName(state, grant.name, numbered);
    if (typeof name !== 'string') return name;
    return [{ type: 'key_created', keyId: keyIdOf(keyHash), keyHash, ...grant, name, ...issue }];
  }
  const { keyId } = command;
  const key = state.keys.get(keyId);
  if (key === undefined) return noSuchKey(keyId);
  if (command.type === 'revoke_key')
    return key.revokedAt === null ? [{ type: 'key_revoked', keyId, by }] : [];
  if (key.revokedAt !== null)
    return refuse('conflict', `The key ${keyId} is revoked, so it cannot be rotated.`);
  return [{ type: 'key_rotated', keyId, keyHash: command.keyHash, ...issue }];
}

function freeName(state: KeysState, wanted: string, numbered: boolean): string | Refusal {
  if (RESERVED_NAMES.includes(comparableName(wanted)))
    return refuse('invalid', `Belay uses the name ${JSON.stringify(wanted)} for itself; choose another.`);
  const holders = new Map(liveKeys(state).map(({ name, keyId }) => [comparableName(name), keyId]));
  const holder = holders.get(comparableName(wanted));
  if (holder !== undefined && !numbered) {
    const taken = `The key ${holder} already has the name ${JSON.stringify(wanted)}`;
    return refuse('conflict', `${taken}; rotate it for a new secret, or choose another name.`);
  }
  let name = wanted;
  for (let count = 2; holders.has(comparableName(name)); count++) name = `${wanted} ${count}`;
  return name;
}

/** Names are compared loosely, because a reader of the log could mistake `Ana` for `ana`. */
export function comparableName(name: string): string {
  return name.toWellFormed().normalize('NFKC').trim().toLowerCase();
}

export const KEY_USE_STREAM = 'key-use';

/** When each key was last noted to be in use, by its id. */
export type KeyUses = Readonly<Record<string, string>>;

export const keyUseDecider: Decider<KeyUses, { readonly keyId: string }, KeyUseEvent> = {
  schema: keyUseEvent,
  initialState: {},
  evolve: (uses, { keyId, at }) => ({ ...uses, [keyId]: at }),
  decide: (_uses, { keyId }) => [{ type: 'key_used', keyId }],
  checkpoint: {
    fold: 'key-use.1',
    schema: z.record(z.string(), z.string()),
    weigh: (uses) => 100 * Object.keys(uses).length,
  },
};
