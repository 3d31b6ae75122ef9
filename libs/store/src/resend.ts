import { StoreUnavailableError, type EventStore, type NewRecord } from './event-store.ts';

type Append = [store: EventStore, stream: string, expected: number, records: readonly NewRecord[]];
type Answer = Promise<'appended' | 'conflict'>;

const APPEND_TRIES = 3;

/** An append that fails may have committed, so the very same batch goes again: the store knows its ids. */
export function appendWithResends(...append: Append): Answer {
  return send(append, false);
}

/** The same, for a batch that another process may be sending too. */
export function appendAsResend(...append: Append): Answer {
  return send(append, true);
}

async function send(append: Append, sentBefore: boolean): Answer {
  const [store, stream, expected, records] = append;
  for (let tries = 1; ; tries++) {
    try {
      const answer = await store.append(stream, expected, records);
      return answer === 'conflict' && (sentBefore || tries > 1) ? await whoWon(...append) : answer;
    } catch (error) {
      if (!(error instanceof StoreUnavailableError) || tries === APPEND_TRIES) throw error;
    }
  }
}

/** A resend can conflict with its own original, so only the stream can tell. */
async function whoWon(...[store, stream, expected, records]: Append): Answer {
  const stored = await store.read(stream, expected + 1, records.length);
  if (stored.length === 0) throw new StoreUnavailableError(`An append to ${stream} is still under way.`);
  return records.every(({ json }, index) => stored[index] === json) ? 'appended' : 'conflict';
}
