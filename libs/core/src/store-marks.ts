// What a store records about itself.
import { copyEvent, storeEvent, type CopyEvent, type StoreEvent } from '@belay/contracts';
import type { Decider } from './decider.ts';

/** The state is the store's id, which the first proposal fixes. */
export const storeIdDecider: Decider<string, { readonly proposed: string }, StoreEvent> = {
  schema: storeEvent,
  initialState: '',
  evolve: (known, { storeId }) => known || storeId,
  decide: (known, { proposed }) => (known ? [] : [{ type: 'store_created', storeId: proposed }]),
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
