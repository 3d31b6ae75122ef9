// How a stored checkpoint is read back, and how it is proved against the log.
import {
  canonicalJson,
  checkpointEvent,
  eventIn,
  isStreamErased,
  matchesHash,
  messageOf,
  refusalKind,
  storedFormOf,
  type CheckpointEvent,
} from '@belay/contracts';
import { CHECKPOINTED, restore, stateJson } from '@belay/core';
import { readContent, type Contents } from './contents.ts';
import { Fold, type Loaded, type StoredEvent } from './fold.ts';
import { isErasedAt, READ_PAGE, readEvents, type Readable } from './stream-io.ts';

interface Source {
  readonly store: Readable;
  readonly contents: Pick<Contents, 'get'>;
}

/** Each version of a fold has a stream of its own, so two releases can share a store. */
export function checkpointStream(fold: string, source: string): string {
  return `checkpoint-${fold}-${source}`;
}

const FOLD_OF_KIND: Readonly<Record<string, string>> = {
  thread: 'queue',
  memory: 'memory',
  signal: 'signals',
};

/** Where any release may have kept the state of a stream that an erasure can reach. */
export function checkpointStreamsOf(source: string): string[] {
  const name = FOLD_OF_KIND[source.slice(0, source.indexOf('-'))];
  const fold = CHECKPOINTED.map((it) => it.checkpoint?.fold).find((it) => it?.startsWith(`${name}.`));
  const versions = Number(fold?.split('.')[1] ?? 0);
  return Array.from({ length: versions }, (_, index) => checkpointStream(`${name}.${index + 1}`, source));
}

export function isCheckpointStream(stream: string): boolean {
  return stream.startsWith('checkpoint-');
}

/** The stream `source` as of `checkpoint`. Throws unless that is intact, and names an event that the stream holds. */
export async function resume<State, Event extends StoredEvent>(
  { store, contents }: Source,
  fold: Fold<State, Event>,
  source: string,
  checkpoint: CheckpointEvent,
): Promise<Loaded<State, Event>> {
  const { schema, checkpoint: format } = fold.decider;
  if (!matchesHash(storedFormOf(checkpoint))) throw new Error('it does not match its hash');
  if (format?.fold !== checkpoint.fold || source !== checkpoint.source)
    throw new Error('it is of another fold or stream');
  const { seq, hash } = checkpoint.through;
  const [last] = (await readEvents(store, schema, { stream: source, from: seq, limit: 1 })).events;
  if (last?.hash !== hash) throw new Error(`it follows an event ${seq} that ${source} does not hold`);
  const { content } = await restore(checkpoint, (it) => contents.get(it));
  const { data: state, success } = format.schema.safeParse(content['state']);
  if (!success) throw new Error('its state is not valid');
  return { ...fold.empty, state, head: { seq, hash }, at: Date.parse(last.at), checkpointSeq: seq };
}

/**
 * Why the checkpoint in `json` is not what its stream's events lead to, if it is not. It folds on from the checkpoint
 * before, so checking all of them in order reads each event once. A fold that this release lacks is never loaded by it.
 */
export async function flawInCheckpoint(
  store: Readable,
  stream: string,
  json: string,
): Promise<string | undefined> {
  if (isStreamErased(json)) return undefined;
  const checkpoint = eventIn(checkpointEvent, json);
  if (checkpoint === undefined) return 'it holds an event that is no checkpoint';
  const decider = CHECKPOINTED.find((it) => it.checkpoint?.fold === checkpoint.fold);
  if (decider === undefined) return undefined;
  const { seq, source, through } = checkpoint;
  const log = { store, contents: { get: (hash: string) => readContent(store, hash) } };
  const fold = new Fold(decider, log.contents);
  try {
    const claimed = await resume(log, fold, source, checkpoint);
    const before = seq > 0 ? await startingPoint(log, fold, stream, checkpoint) : undefined;
    let folded = before ?? fold.empty;
    while (folded.head.seq < through.seq) {
      const from = folded.head.seq + 1;
      // After an erasure, the first event is not event 0.
      const limit = from === 0 ? 1 : Math.min(READ_PAGE, through.seq + 1 - from);
      const next = await fold.extend(
        folded,
        await readEvents(store, decider.schema, { stream: source, from, limit }),
      );
      if (next.head.seq < from) throw new Error(`${source} lacks its event ${from}`);
      folded = next;
    }
    if (canonical(folded.state) === canonical(claimed.state)) return undefined;
    return `checkpoint ${seq} is not what events 0 to ${through.seq} of ${source} lead to`;
  } catch (error) {
    if (refusalKind(error) === 'unavailable') throw error;
    // An erasure has deleted the events, and is about to delete this too.
    if (await isErasedAt(store, source, through.seq)) return undefined;
    return `checkpoint ${seq} is unfit: ${messageOf(error)}`;
  }
}

/** The checkpoint before. If it is unfit, that has been reported already. */
async function startingPoint(
  log: Source,
  fold: Fold<unknown, StoredEvent>,
  stream: string,
  { seq, source, through }: CheckpointEvent,
): Promise<Loaded<unknown, StoredEvent> | undefined> {
  const [json = ''] = await log.store.read(stream, seq - 1, 1);
  const before = eventIn(checkpointEvent, json);
  if (before === undefined || before.through.seq > through.seq) return undefined;
  return resume(log, fold, source, before).catch(() => undefined);
}

function canonical(state: unknown): string {
  return canonicalJson(JSON.parse(stateJson({ state })));
}
