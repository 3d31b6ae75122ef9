// What a store records about itself.
import {
  copyEvent,
  storeEvent,
  type CopyEvent,
  type StoreEvent,
  type StoreEventBody,
} from '@belay/contracts';
import type { Decider } from './decider.ts';

export interface StoreIdentity {
  /** Empty until a ledger has opened the store. */
  readonly storeId: string;
  readonly namingKeyId?: string;
  readonly hasPlainNames?: boolean;
}

interface Proposal {
  readonly proposed: string;
  readonly namingKeyId?: string | undefined;
  readonly lostId?: string | undefined;
}

/** The first proposal fixes the id and the naming key. Only one that names the key as lost replaces that. */
export const storeIdDecider: Decider<StoreIdentity, Proposal, StoreEvent> = {
  schema: storeEvent,
  initialState: { storeId: '' },
  evolve: (known, event) =>
    event.type === 'store_created'
      ? { ...known, storeId: known.storeId || event.storeId }
      : { ...known, namingKeyId: event.namingKeyId, hasPlainNames: event.hasPlainNames },
  decide(known, { proposed, namingKeyId, lostId }) {
    const isNew = known.storeId === '';
    const events: StoreEventBody[] = isNew ? [{ type: 'store_created', storeId: proposed }] : [];
    const isFree = known.namingKeyId === undefined || known.namingKeyId === lostId;
    if (isFree && namingKeyId !== undefined && namingKeyId !== known.namingKeyId)
      events.push({ type: 'naming_key_set', namingKeyId, hasPlainNames: known.hasPlainNames ?? !isNew });
    return events;
  },
};

export type CopyCommand =
  | { readonly type: 'start' | 'move' | 'reopen' }
  | { readonly type: 'finish'; readonly records: number };

/** A store is `unfinished` while it is being filled, and `moved` once another has its history. */
export type CopyState = 'whole' | 'unfinished' | 'moved';

const STATE_AFTER: Record<CopyEvent['type'], CopyState> = {
  copy_started: 'unfinished',
  copy_finished: 'whole',
  store_moved: 'moved',
  store_reopened: 'whole',
};

export const copyDecider: Decider<CopyState, CopyCommand, CopyEvent> = {
  schema: copyEvent,
  initialState: 'whole',
  evolve: (_state, { type }) => STATE_AFTER[type],
  decide(state, command) {
    switch (command.type) {
      case 'start':
        return state === 'unfinished' ? [] : [{ type: 'copy_started' }];
      case 'finish':
        return state === 'whole' ? [] : [{ type: 'copy_finished', records: command.records }];
      case 'move':
        return state === 'whole' ? [{ type: 'store_moved' }] : [];
      case 'reopen':
        return state === 'moved' ? [{ type: 'store_reopened' }] : [];
    }
  },
};
