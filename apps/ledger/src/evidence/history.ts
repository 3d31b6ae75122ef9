import type { Clock } from '@belay/contracts';
import type { History } from '@belay/evidence';
import { Contents } from '@belay/journal';
import type { EventStore } from '@belay/store';
import { Catalog } from '../definitions/catalog.ts';

/** A store as evidence reads it. It shares no cache with a ledger, so it shows what the store holds now. */
export function historyOf(store: EventStore, clock: Clock): History {
  const contents = new Contents(store);
  const catalog = new Catalog({ store, contents, clock });
  return {
    store,
    definition: (name, version) => catalog.version(name, version),
    content: (hash) => contents.get(hash),
  };
}
