// Reads do not go through the client's `readStream` and `readAll`. Those give JSON only parsed, and an event's hash is of
// its text. They also use a native bridge, with a connection of its own that cannot be closed, which stalls for 40 ms on
// Nagle's algorithm and cannot be cancelled.
import type { ClientReadableStream } from '@grpc/grpc-js';
import { convertToCommandError } from '@kurrent/kurrentdb-client';
import shared from '@kurrent/kurrentdb-client/generated/kurrentdb/protocols/v1/shared_pb.js';
import services from '@kurrent/kurrentdb-client/generated/kurrentdb/protocols/v1/streams_grpc_pb.js';
import messages, {
  type ReadReq,
} from '@kurrent/kurrentdb-client/generated/kurrentdb/protocols/v1/streams_pb.js';
import type { Session } from './session.ts';
import { decodeReply, type Reply, type StoredEvent } from './wire.ts';

export interface LogPosition {
  readonly commit: string;
  readonly prepare: string;
}

export type ReadCall = ClientReadableStream<Reply>;

const { Options } = messages.ReadReq;

/** `missing` if the stream was never written. */
export async function readStream(
  session: Session,
  stream: string,
  { from, count }: { from: number; count: number },
): Promise<StoredEvent[] | 'missing' | 'deleted'> {
  const where = streamNamed(stream).setRevision(String(from));
  const events = await eventsOf(session, new Options().setStream(where).setCount(String(count)));
  return events ?? ((await isDeleted(session, stream)) ? 'deleted' : 'missing');
}

/** The server finds no stream that was soft-deleted either. Only its metadata tells, by where it was truncated. */
async function isDeleted(session: Session, stream: string): Promise<boolean> {
  const metadata = await lastEventOf(session, `$$${stream}`);
  return /"\$tb"\s*:\s*[1-9]/.test(metadata?.data.toString() ?? '');
}

export async function lastEventOf(session: Session, stream: string): Promise<StoredEvent | undefined> {
  const where = streamNamed(stream).setEnd(new shared.Empty());
  const last = new Options().setStream(where).setReadDirection(Options.ReadDirection.BACKWARDS).setCount('1');
  return (await eventsOf(session, last))?.[0];
}

/** Reads `$all`, starting with the event at `from` if there is one, for as long as `visit` wants another. */
export function readLog(
  session: Session,
  { from, count }: { from: LogPosition | undefined; count: number },
  visit: (event: StoredEvent) => boolean,
): Promise<void> {
  const where = new Options.AllOptions();
  if (from)
    where.setPosition(new Options.Position().setCommitPosition(from.commit).setPreparePosition(from.prepare));
  else where.setStart(new shared.Empty());
  const options = new Options().setAll(where).setCount(String(count));
  return read(session, options, ({ found }) => !found?.event || visit(found.event));
}

/** Succeeds only if a leader is up and lets this user read `$all`. */
export function probe(session: Session): Promise<void> {
  return readLog(session, { from: undefined, count: 1 }, () => true);
}

/** Subscribes to all that is committed after the server's confirmation. */
export function subscribe(session: Session): Promise<ReadCall> {
  const where = new Options.AllOptions().setEnd(new shared.Empty());
  return start(
    session,
    new Options().setAll(where).setSubscription(new Options.SubscriptionOptions()),
    Infinity,
  );
}

function streamNamed(stream: string): ReadReq.Options.StreamOptions {
  return new Options.StreamOptions().setStreamIdentifier(
    new shared.StreamIdentifier().setStreamName(Buffer.from(stream)),
  );
}

/** Undefined if the server finds no such stream. */
async function eventsOf(session: Session, options: ReadReq.Options): Promise<StoredEvent[] | undefined> {
  const replies: Reply[] = [];
  await read(session, options, (reply) => replies.push(reply) > 0);
  return replies[0]?.streamNotFound ? undefined : replies.flatMap(({ found }) => found?.event ?? []);
}

async function read(
  session: Session,
  options: ReadReq.Options,
  visit: (reply: Reply) => boolean,
): Promise<void> {
  const call = await start(session, options);
  return new Promise((resolve, reject) => {
    const hear = (reply: Reply): void => {
      if (visit(reply)) return;
      resolve();
      call.off('data', hear).cancel();
    };
    // A call that fails raises its error before it ends.
    call.on('data', hear).on('end', resolve);
    call.on('error', (error) => reject(convertToCommandError(error)));
  });
}

function start(session: Session, options: ReadReq.Options, deadline?: number): Promise<ReadCall> {
  options
    .setNoFilter(new shared.Empty())
    .setUuidOption(new Options.UUIDOption().setString(new shared.Empty()));
  const request = new messages.ReadReq().setOptions(options);
  const { path, requestSerialize } = services.StreamsService.read;
  return session.start(
    (streams, ...rest) =>
      streams.makeServerStreamRequest(path, requestSerialize, decodeReply, request, ...rest),
    deadline,
  );
}
