// Part of a history is worse than none: a run that lacks its last events would perform their calls again.
import { UserError, type Clock } from '@belay/contracts';
import { copyDecider } from '@belay/core';
import { Contents, Journal, type Log } from '@belay/journal';
import { copyStore, type CopyOptions, type CopyResult, type EventStore } from '@belay/store';

const COPY_STREAM = 'copy';

export async function refuseUnfinishedCopy(log: Log): Promise<void> {
  if ((await new Journal(log, copyDecider).load(COPY_STREAM)).state) {
    throw new UserError('The store holds an unfinished copy: run `belay store copy` again to finish it.');
  }
}

/** Copies a store, and keeps ledgers off the target from its first write until it has been verified. */
export async function copyHistory(
  source: Pick<EventStore, 'readAll'>,
  target: EventStore,
  { clock, onProgress }: Pick<CopyOptions, 'onProgress'> & { readonly clock: Clock },
): Promise<CopyResult> {
  const copies = new Journal({ store: target, contents: new Contents(target), clock }, copyDecider);
  const beforeWriting = async (): Promise<void> => {
    await copies.execute(COPY_STREAM, { type: 'start' });
  };
  const result = await copyStore(source, target, { ignoredStream: COPY_STREAM, beforeWriting, onProgress });
  await copies.execute(COPY_STREAM, { type: 'finish', records: result.records });
  return result;
}
