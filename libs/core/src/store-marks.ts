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

export type CopyCommand = { readonly type: 'start' } | { readonly type: 'finish'; readonly records: number };

/** The state is whether a copy is unfinished. */
export const copyDecider: Decider<boolean, CopyCommand, CopyEvent> = {
  schema: copyEvent,
  initialState: false,
  evolve: (_unfinished, { type }) => type === 'copy_started',
  decide(unfinished, command) {
    if (command.type === 'start') return unfinished ? [] : [{ type: 'copy_started' }];
    return unfinished ? [{ type: 'copy_finished', records: command.records }] : [];
  },
};
