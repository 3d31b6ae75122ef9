import { UserError } from '@belay/contracts';
import { LRUCache } from 'lru-cache';
import type { EventStore, FeedRecord, Position } from './event-store.ts';
import { appendAsResend } from './resend.ts';

type Feed = Pick<EventStore, 'readAll'>;

export interface CopyProgress {
  readonly stage: 'comparing' | 'copying' | 'verifying';
  /** Records of the source that this stage is past. */
  readonly done: number;
}

export interface CopyOptions {
  /** A stream that each store has of its own, and that is no part of the history. */
  readonly ignoredStream: string;
  /** Called once the target is known to hold nothing else, and only if there is something to write. */
  beforeWriting(): Promise<void>;
  onProgress(progress: CopyProgress): void;
}

export interface CopyResult {
  readonly records: number;
  /** By this call. The target had the others already. */
  readonly copied: number;
}

/** The target holds something other than the beginning of the source. */
export class DifferentHistoryError extends UserError {
  override readonly name: string = 'DifferentHistoryError';
}

const PAGE_RECORDS = 1000;
/** With one more event on top, an append stays under the 1 MiB that every KurrentDB accepts. */
const APPEND_BYTES = 256 * 1024;
const STREAMS_REMEMBERED = 50_000;
const RECORD_OVERHEAD_BYTES = 256;

/**
 * Copies every record, one append at a time, in commit order. So the target always holds the beginning of the source,
 * and a copy that was cut short needs no checkpoint to go on from. The source must not change meanwhile.
 */
export async function copyStore(
  source: Feed & Pick<EventStore, 'read'>,
  target: EventStore,
  options: CopyOptions,
): Promise<CopyResult> {
  const remaining = recordsOf(source, options);
  const found = await compare(remaining, target, options, 'comparing');
  let done = found;
  const begun = new LRUCache<string, true>({ max: STREAMS_REMEMBERED });
  for await (const batch of batchesOf(remaining)) {
    const [{ stream, revision, json }] = batch;
    const wasTruncated = revision > 0 && !begun.get(stream) && (await source.read(stream, 0, 1))[0] === json;
    begun.set(stream, true);
    if (done === found) await options.beforeWriting();
    await append(target, batch, wasTruncated);
    done += batch.length;
    options.onProgress({ stage: 'copying', done });
  }
  if (done > found) await verify(source, target, options, done);
  return { records: done, copied: done - found };
}

async function verify(source: Feed, target: Feed, options: CopyOptions, copied: number): Promise<void> {
  const originals = recordsOf(source, options);
  const verified = await compare(originals, target, options, 'verifying');
  if (verified < copied)
    throw new DifferentHistoryError(`The target gives back only ${verified} of ${copied} events.`);
  if (!(await originals.next()).done)
    throw new UserError('The source is in use: stop every ledger that has it open, and copy again.');
}

/** Takes from `source` as many records as the target holds, and checks that they are the same, in the same order. */
async function compare(
  source: AsyncIterator<FeedRecord, void>,
  target: Feed,
  options: CopyOptions,
  stage: CopyProgress['stage'],
): Promise<number> {
  let done = 0;
  for await (const held of recordsOf(target, options)) {
    const { value: original } = await source.next();
    if (!original || !isSame(original, held)) {
      const fault = original ? 'differs from the source' : 'is past the end of the source';
      throw new DifferentHistoryError(
        `The target holds a different history: its event ${held.revision} of the stream ${held.stream} ${fault}.`,
      );
    }
    done += 1;
    options.onProgress({ stage, done });
  }
  return done;
}

function isSame(one: FeedRecord, other: FeedRecord): boolean {
  return (['stream', 'revision', 'id', 'type', 'json'] as const).every(
    (field) => one[field] === other[field],
  );
}

async function* recordsOf(store: Feed, { ignoredStream }: CopyOptions): AsyncGenerator<FeedRecord, void> {
  let after: Position | undefined;
  for (let more = true; more;) {
    const page = await store.readAll({ after, limit: PAGE_RECORDS });
    yield* page.records.filter(({ stream }) => stream !== ignoredStream);
    after = page.position;
    more = !page.atEnd;
  }
}

type StreamSlice = [FeedRecord, ...FeedRecord[]];

/** Cut by content alone, so that a resumed copy resends the very batch that a killed one may still have under way. */
async function* batchesOf(records: AsyncIterable<FeedRecord>): AsyncGenerator<StreamSlice> {
  let batch: StreamSlice | undefined;
  let bytes = 0;
  for await (const record of records) {
    if (batch?.[0].stream === record.stream && bytes < APPEND_BYTES) {
      batch.push(record);
    } else {
      if (batch) yield batch;
      batch = [record];
      bytes = 0;
    }
    bytes += Buffer.byteLength(record.json) + RECORD_OVERHEAD_BYTES;
  }
  if (batch) yield batch;
}

async function append(target: EventStore, batch: StreamSlice, wasTruncated: boolean): Promise<void> {
  const [{ stream, revision }] = batch;
  const answer = wasTruncated
    ? target.begin(stream, revision, batch)
    : appendAsResend(target, stream, revision - 1, batch);
  if ((await answer) === 'appended') return;
  throw new DifferentHistoryError(`The target's stream ${stream} holds events that this copy did not write.`);
}
