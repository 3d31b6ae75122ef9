// Part of a history is worse than none: a run that lacks its last events would perform their calls again. So would
// the waiting runs of a store that has been copied, if both were served.
import { UserError, type Clock, type CopyEvent } from '@belay/contracts';
import { copyDecider, type CopyCommand, type CopyState } from '@belay/core';
import { Contents, Journal } from '@belay/journal';
import { copyStore, withPositionsOf, type CopyOptions, type CopyResult, type EventStore } from '@belay/store';

const COPY_STREAM = 'copy';

const REFUSALS = {
  unfinished: 'The store holds an unfinished copy: run `belay store copy` again to finish it.',
  moved:
    'The store was copied to another store: set BELAY_STORE_URL to that one, or run `belay store reopen` if it was never used.',
};

/** What a store records of the copies to and from it. */
export interface CopyMarks {
  state(): Promise<CopyState>;
  note(command: CopyCommand): Promise<void>;
}

export interface MarkedStore {
  readonly store: EventStore;
  readonly marks: CopyMarks;
}

function journalOf(store: EventStore, clock: Clock): Journal<CopyState, CopyCommand, CopyEvent> {
  return new Journal({ store, contents: new Contents(store), clock }, copyDecider);
}

export function copyMarksIn(store: EventStore, clock: Clock): CopyMarks {
  const journal = journalOf(store, clock);
  return {
    state: async () => (await journal.load(COPY_STREAM)).state,
    async note(command) {
      await journal.execute(COPY_STREAM, command);
    },
  };
}

/** The store as a ledger may use it. Its events may name positions of the store that it was copied from. */
export async function storeToServe(store: EventStore, clock: Clock): Promise<EventStore> {
  const { state, head } = await journalOf(store, clock).load(COPY_STREAM);
  if (state !== 'whole') throw new UserError(REFUSALS[state]);
  return head.hash === null ? store : withPositionsOf(head.hash.slice(0, 8), store);
}

/** Copies a store. Ledgers are kept off the target from its first write, and let on once they are kept off the source. */
export async function copyHistory(
  source: MarkedStore,
  target: MarkedStore,
  onProgress: CopyOptions['onProgress'],
): Promise<CopyResult> {
  const state = await source.marks.state();
  if (state === 'unfinished') throw new UserError('The source is itself an unfinished copy.');
  // All that is left to do with a source that has moved is to finish that very copy.
  const refuseIfMoved = (): void => {
    if (state !== 'moved') return;
    throw new UserError(
      'The source was copied to another store: copy that one, or run `belay store reopen` if it was never used.',
    );
  };
  if ((await target.marks.state()) === 'moved') refuseIfMoved();
  const beforeWriting = async (): Promise<void> => {
    refuseIfMoved();
    await target.marks.note({ type: 'start' });
  };
  const options = { ignoredStream: COPY_STREAM, beforeWriting, onProgress };
  const result = await copyStore(source.store, target.store, options);
  await source.marks.note({ type: 'move' });
  await target.marks.note({ type: 'finish', records: result.records });
  return result;
}
