import { StoreUnavailableError, type EventStore, type NewRecord } from './event-store.ts';

const APPEND_TRIES = 3;

/** An append that fails may have committed, so the very same batch goes again: the store knows its ids. */
export async function appendWithResends(
  store: EventStore,
  stream: string,
  expected: number,
  records: readonly NewRecord[],
): Promise<'appended' | 'conflict'> {
  for (let tries = 1; ; tries++) {
    try {
      return await store.append(stream, expected, records);
    } catch (error) {
      if (!(error instanceof StoreUnavailableError) || tries === APPEND_TRIES) throw error;
    }
  }
}
