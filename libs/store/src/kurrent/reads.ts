// Reads go over the client's gRPC channel, with its discovery and credentials, but not through its `readStream` and
// `readAll`. Those use a native bridge that stalls for 40 ms on Nagle's algorithm, cannot be cancelled, and parses JSON.
import { convertToCommandError, type KurrentDBClient } from '@kurrent/kurrentdb-client';
import shared from '@kurrent/kurrentdb-client/generated/kurrentdb/protocols/v1/shared_pb.js';
import services from '@kurrent/kurrentdb-client/generated/kurrentdb/protocols/v1/streams_grpc_pb.js';
import messages, {
  type ReadReq,
  type ReadResp,
} from '@kurrent/kurrentdb-client/generated/kurrentdb/protocols/v1/streams_pb.js';

export type StoredEvent = ReadResp.ReadEvent.RecordedEvent;

export interface LogPosition {
  readonly commit: string;
  readonly prepare: string;
}

/** Is given each event in turn, and returns whether it wants another. */
export type Visit = (event: StoredEvent) => boolean;

/** A decision must never rest on a follower's stale answer. */
export const ON_THE_LEADER = { requiresLeader: true } as const;

const { Options } = messages.ReadReq;

export async function readStream(
  client: KurrentDBClient,
  stream: string,
  { from, count }: { from: number; count: number },
): Promise<StoredEvent[]> {
  const where = new Options.StreamOptions()
    .setStreamIdentifier(new shared.StreamIdentifier().setStreamName(Buffer.from(stream)))
    .setRevision(String(from));
  const events: StoredEvent[] = [];
  await read(
    client,
    new Options().setStream(where).setCount(String(count)),
    (event) => events.push(event) > 0,
  );
  return events;
}

/** Reads `$all`, starting with the event at `from` if there is one. */
export function readLog(
  client: KurrentDBClient,
  { from, count }: { from: LogPosition | undefined; count: number },
  visit: Visit,
): Promise<void> {
  const where = new Options.AllOptions();
  if (from)
    where.setPosition(new Options.Position().setCommitPosition(from.commit).setPreparePosition(from.prepare));
  else where.setStart(new shared.Empty());
  return read(client, new Options().setAll(where).setCount(String(count)), visit);
}

/** Succeeds only if a leader is up and lets this user read `$all`. */
export function probe(client: KurrentDBClient): Promise<void> {
  return readLog(client, { from: undefined, count: 1 }, () => true);
}

function read(client: KurrentDBClient, options: ReadReq.Options, visit: Visit): Promise<void> {
  options
    .setNoFilter(new shared.Empty())
    .setUuidOption(new Options.UUIDOption().setString(new shared.Empty()));
  const request = new messages.ReadReq().setOptions(options);
  return client['execute'](services.StreamsClient, 'read', async (streams) => {
    const call = streams.read(request, ...client['callArguments'](ON_THE_LEADER));
    // Cancelling raises an error, after the loop has stopped listening.
    call.on('error', () => {});
    const responses: AsyncIterable<ReadResp> = call;
    try {
      for await (const response of responses) {
        const event = response.getEvent()?.getEvent();
        if (event && !visit(event)) return call.cancel();
      }
    } catch (error) {
      throw error instanceof Error ? convertToCommandError(error) : error;
    }
  });
}
