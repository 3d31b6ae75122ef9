// Part of a history is worse than none: a run that lacks its last events would perform their calls again.
import { copyEvent, UserError, type Clock, type CopyEvent } from '@belay/contracts';
import { Contents, Journal, type Log } from '@belay/journal';
import { copyStore, type CopyOptions, type CopyResult, type EventStore } from '@belay/store';

const COPY_STREAM = 'copy';

/** Its state is whether a copy is unfinished. */
function copiesOf(log: Log): Journal<boolean, CopyEvent> {
  return new Journal<boolean, CopyEvent>(log, {
    schema: copyEvent,
    initial: false,
    fold: (_, events) => events.at(-1)?.type === 'copy_started',
  });
}

export async function refuseUnfinishedCopy(log: Log): Promise<void> {
  if ((await copiesOf(log).load(COPY_STREAM)).state) {
    throw new UserError('The store holds an unfinished copy: run `belay store copy` again to finish it.');
  }
}

/** Copies a store, and keeps ledgers off the target from its first write until it has been verified. */
export async function copyHistory(
  source: Pick<EventStore, 'readAll'>,
  target: EventStore,
  { clock, onProgress }: Pick<CopyOptions, 'onProgress'> & { readonly clock: Clock },
): Promise<CopyResult> {
  const copies = copiesOf({ store: target, contents: new Contents(target), clock });
  const beforeWriting = async (): Promise<void> => {
    await copies.execute(COPY_STREAM, (unfinished) => ({
      events: unfinished ? [] : [{ type: 'copy_started' }],
    }));
  };
  const result = await copyStore(source, target, { ignoredStream: COPY_STREAM, beforeWriting, onProgress });
  const finished = { type: 'copy_finished', records: result.records };
  await copies.execute(COPY_STREAM, (unfinished) => ({ events: unfinished ? [finished] : [] }));
  return result;
}
