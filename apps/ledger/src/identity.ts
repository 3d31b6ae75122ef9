import { storeEvent, type StoreEvent } from '@belay/contracts';
import { refuseUnfinishedCopy } from './copying.ts';
import { Journal, type Log } from './log/journal.ts';

/** The store's id. The first ledger to open a store gives it `proposed`. */
export async function storeIdOf(log: Log, proposed: string): Promise<string> {
  await refuseUnfinishedCopy(log);
  const journal = new Journal<string, StoreEvent>(log, {
    schema: storeEvent,
    initial: '',
    fold: (known, [first]) => known || (first?.storeId ?? ''),
  });
  const { state } = await journal.execute('store', (known) => ({
    events: known ? [] : [{ type: 'store_created', storeId: proposed }],
  }));
  return state;
}
