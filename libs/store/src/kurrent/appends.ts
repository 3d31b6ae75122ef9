import { randomUUID } from 'node:crypto';
import type { ClientDuplexStream } from '@grpc/grpc-js';
import {
  binaryEvent,
  convertToCommandError,
  jsonEvent,
  NO_STREAM,
  WrongExpectedVersionError,
} from '@kurrent/kurrentdb-client';
import { unpackToCommandError } from '@kurrent/kurrentdb-client/dist/streams/appendToStream/unpackError.js';
import { parseUUID } from '@kurrent/kurrentdb-client/dist/utils/grpcUUID.js';
import services from '@kurrent/kurrentdb-client/generated/kurrentdb/protocols/v1/streams_grpc_pb.js';
import type { BatchAppendResp } from '@kurrent/kurrentdb-client/generated/kurrentdb/protocols/v1/streams_pb.js';
import { ON_THE_LEADER, type Session } from './session.ts';
import { encodeAppend, type Append } from './wire.ts';

type Call = ClientDuplexStream<Buffer, BatchAppendResp>;
/** Gives the revision of the append's last event. */
type Send = (append: Append) => Promise<number>;

const { batchAppend } = services.StreamsService;
const senders = new WeakMap<Session, Promise<Send>>();

/** Gives the revision of the append's last event, or undefined after a conflict. */
export async function sendAppend(session: Session, append: Append): Promise<number | undefined> {
  const sender = senders.get(session) ?? senderOn(session);
  senders.set(session, sender);
  try {
    return await (
      await sender
    )(append);
  } catch (error) {
    if (error instanceof WrongExpectedVersionError) return undefined;
    throw error;
  }
}

async function senderOn(session: Session): Promise<Send> {
  const forget = (): void => void senders.delete(session);
  try {
    if (!(await session.client['supports'](batchAppend))) return (append) => sendAlone(session, append);
    const call = await session.start<Call>(
      (streams, ...rest) =>
        streams.makeBidiStreamRequest(
          batchAppend.path,
          (bytes: Buffer) => bytes,
          batchAppend.responseDeserialize,
          ...rest,
        ),
      Infinity,
    );
    return sharing(call, forget);
  } catch (error) {
    forget();
    throw error;
  }
}

/** All appends share one call, and fail together when it ends. */
function sharing(call: Call, onEnd: () => void): Send {
  const waiting = new Map<string, (reply: BatchAppendResp | Error) => void>();
  let ended: Error | undefined;
  const end = (error: Error): void => {
    if (ended) return;
    ended = convertToCommandError(error);
    onEnd();
    for (const hear of waiting.values()) hear(ended);
  };
  call.on('error', end).on('end', () => end(new Error('The server ended the call.')));
  call.on('data', (reply: BatchAppendResp) => {
    const id = reply.getCorrelationId();
    if (id) waiting.get(parseUUID(id))?.(reply);
  });
  return async (append) => {
    const id = randomUUID();
    const reply =
      ended ??
      (await new Promise<BatchAppendResp | Error>((resolve) => {
        waiting.set(id, resolve);
        call.write(encodeAppend(id, append));
      }));
    waiting.delete(id);
    if (reply instanceof Error) throw reply;
    const [success, refusal] = [reply.getSuccess(), reply.getError()];
    if (success) return Number(success.getCurrentRevision());
    throw refusal
      ? unpackToCommandError(refusal, append.stream)
      : new Error('The server sent an empty answer.');
  };
}

/** For a server without BatchAppend. The client takes JSON only as a value, so text that this would change goes as bytes. */
async function sendAlone({ client }: Session, append: Append): Promise<number> {
  const metadata = new TextEncoder().encode(append.metadata);
  const events = append.records.map(({ id, type, json }) => {
    const data = JSON.parse(json);
    return JSON.stringify(data) === json
      ? jsonEvent({ id, type, data, metadata })
      : binaryEvent({ id, type, data: Buffer.from(json), metadata });
  });
  const streamState = append.expected === -1 ? NO_STREAM : BigInt(append.expected);
  const result = await client.appendToStream(append.stream, events, { ...ON_THE_LEADER, streamState });
  return Number(result.nextExpectedRevision);
}
