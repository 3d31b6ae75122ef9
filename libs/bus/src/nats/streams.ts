import {
  type ConsumerConfig,
  type ConsumerInfo,
  DiscardPolicy,
  JetStreamApiCodes,
  JetStreamApiError,
  type JetStreamManager,
  RetentionPolicy,
  StorageType,
  type StreamConfig,
  type StreamInfo,
} from '@nats-io/jetstream';
import { MAX_QUEUED_WORK } from '../work-policy.ts';
import { subjects } from './subjects.ts';

export type StreamSpec = Partial<StreamConfig> & { readonly name: string };

export const WORK_STREAM: StreamSpec = {
  name: 'BELAY_WORK',
  subjects: [subjects.allWork],
  retention: RetentionPolicy.Workqueue,
  // The ledger announces lost work again, and memory is quicker under load. Where there is none, it is on disk.
  storage: StorageType.Memory,
  // A subject is taken from its publication until its acknowledgement, which is just as long as a repeat
  // must be ignored. The window of Nats-Msg-Id would also swallow work that is announced again when done.
  max_msgs_per_subject: 1,
  discard: DiscardPolicy.New,
  discard_new_per_subject: true,
  max_msgs: MAX_QUEUED_WORK,
  max_bytes: 128 * 1024 * 1024,
};

const NOT_ENOUGH_MEMORY = 10028;
export const NO_SUITABLE_PEERS = 10005;

export function isApiError(error: unknown, code: number): error is JetStreamApiError {
  return error instanceof JetStreamApiError && error.code === code;
}

/** A cluster has one code for nodes that are not up yet and for those without room, so only the text tells. */
function lacksRoom(error: unknown): boolean {
  if (isApiError(error, NO_SUITABLE_PEERS)) return error.message.includes('insufficient storage');
  return isApiError(error, NOT_ENOUGH_MEMORY);
}

async function addStream({ streams }: JetStreamManager, spec: StreamSpec): Promise<void> {
  try {
    await streams.add(spec);
  } catch (error) {
    if (spec.storage !== StorageType.Memory || !lacksRoom(error)) throw error;
    await streams.add({ ...spec, storage: StorageType.File });
  }
}

/** Makes the stream if it is missing, and otherwise leaves it as it is. Any number of processes may race. */
export async function ensureStream(manager: JetStreamManager, spec: StreamSpec): Promise<StreamInfo> {
  try {
    return await manager.streams.info(spec.name);
  } catch (error) {
    if (!isApiError(error, JetStreamApiCodes.StreamNotFound)) throw error;
  }
  try {
    await addStream(manager, spec);
  } catch (error) {
    return manager.streams.info(spec.name).catch(() => Promise.reject(error));
  }
  return manager.streams.info(spec.name);
}

export function replicated(replicas: number | undefined): Partial<StreamConfig> {
  return replicas === undefined ? {} : { num_replicas: replicas };
}

/** Also applies `chosen` to a stream that exists. Only at start, or processes that disagree would take turns. */
export async function setUpStream(
  manager: JetStreamManager,
  spec: StreamSpec,
  chosen: Partial<StreamConfig>,
): Promise<StreamInfo> {
  const info = await ensureStream(manager, { ...spec, ...chosen });
  // An earlier release made it with fewer subjects.
  const had = info.config.subjects ?? [];
  const lacking = (spec.subjects ?? []).filter((it) => !had.includes(it));
  const wanted = { ...chosen, ...(lacking.length > 0 && { subjects: [...had, ...lacking] }) };
  if (Object.entries(wanted).every(([name, value]) => Reflect.get(info.config, name) === value)) return info;
  await manager.streams.update(spec.name, wanted);
  return manager.streams.info(spec.name);
}

/** Leaves a consumer that exists as it is. Any number of processes may race. */
export async function ensureConsumer(
  { consumers }: JetStreamManager,
  stream: string,
  config: Partial<ConsumerConfig> & { readonly durable_name: string },
): Promise<ConsumerInfo> {
  const read = (): Promise<ConsumerInfo> => consumers.info(stream, config.durable_name);
  try {
    return await read();
  } catch (error) {
    if (!isApiError(error, JetStreamApiCodes.ConsumerNotFound)) throw error;
  }
  try {
    await consumers.add(stream, config);
  } catch (error) {
    return read().catch(() => Promise.reject(error));
  }
  return read();
}
