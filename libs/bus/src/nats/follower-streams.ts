// The streams that hold the subjects of followers: the user's where there are any, and otherwise Belay's own.
import { sha256 } from '@belay/contracts';
import {
  type JetStreamManager,
  RetentionPolicy,
  StorageType,
  type StreamConfig,
  type StreamInfo,
} from '@nats-io/jetstream';
import { nanos } from '@nats-io/transport-node';
import { covers, overlaps, widened } from './patterns.ts';
import { MOST_MESSAGES } from './public-streams.ts';
import { ensureStream, replicated } from './streams.ts';
import { subjects } from './subjects.ts';

export interface Holder {
  readonly name: string;
  readonly createdAt: string;
  readonly subjects: readonly string[];
  readonly own: boolean;
  /** False if reading would take messages from their owner, or if they are stored under other subjects. */
  readonly readable: boolean;
}

const OWN_PREFIX = 'BELAY_TRIGGER_';

const OWN_STREAM: Partial<StreamConfig> = {
  storage: StorageType.File,
  // A message stays until every trigger on its subject has it in the store.
  retention: RetentionPolicy.Interest,
  max_msgs: MOST_MESSAGES,
  // Otherwise the stream would answer requests on the subject before the service that they are meant for.
  no_ack: true,
  // The least that NATS allows. The ledger recognises repeats itself, and lets a refused message be sent again.
  duplicate_window: nanos(100),
};

export async function listHolders(manager: JetStreamManager): Promise<Holder[]> {
  const holders: Holder[] = [];
  for await (const info of manager.streams.list()) holders.push(holderOf(info));
  return holders.toSorted((a, b) => a.name.localeCompare(b.name));
}

function holderOf({ config, created }: StreamInfo): Holder {
  // A mirror has no subjects, whatever the client's type says.
  const held = (config as Partial<StreamConfig>).subjects ?? [];
  const { name, retention, subject_transform } = config;
  const readable = retention !== RetentionPolicy.Workqueue && !subject_transform;
  return { name, createdAt: created, subjects: held, own: name.startsWith(OWN_PREFIX), readable };
}

export function holdersOf(holders: readonly Holder[], subject: string): Holder[] {
  return holders.filter((holder) => holder.subjects.some((held) => overlaps(held, subject)));
}

export function holdsAll(holder: Holder, subject: string): boolean {
  return holder.readable && holder.subjects.some((held) => covers(held, subject));
}

/**
 * Has one of Belay's streams hold all of `subject`, unless a stream of the user's is in the way. No two streams may
 * overlap, so one that holds a part is widened, and any others give up their subjects and are only read to their end.
 */
export async function capture(
  manager: JetStreamManager,
  holders: readonly Holder[],
  subject: string,
  replicas: number | undefined,
): Promise<readonly Holder[]> {
  if (holders.some((holder) => holdsAll(holder, subject))) return holders;
  let pattern = subject;
  for (let before = ''; before !== pattern;) {
    before = pattern;
    for (const held of holders.flatMap((holder) => (holder.own ? holder.subjects : [])))
      if (overlaps(held, pattern)) pattern = widened(held, pattern);
  }
  const inTheWay = holdersOf(holders, pattern);
  if (inTheWay.some(({ own }) => !own)) return holders;

  const [kept, ...merged] = inTheWay;
  for (const { name } of merged) await manager.streams.update(name, { subjects: [subjects.retired(name)] });
  const name = kept?.name ?? OWN_PREFIX + sha256(pattern).slice(0, 16);
  const spec = { ...OWN_STREAM, ...replicated(replicas), name, subjects: [pattern] };
  const { config } = await ensureStream(manager, spec);
  if (!config.subjects.some((held) => covers(held, pattern)))
    await manager.streams.update(name, { subjects: [pattern] });
  return listHolders(manager);
}
