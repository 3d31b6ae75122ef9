// The client's own generated definitions, and the very gRPC and protobuf packages that they were loaded with.
import { createRequire } from 'node:module';

const load = createRequire(createRequire(import.meta.url).resolve('@kurrent/kurrentdb-client'));
const generated = (name: string) => load(`../generated/kurrentdb/protocols/v1/${name}`);

export const grpc = load('@grpc/grpc-js');
export const { Any } = load('google-protobuf/google/protobuf/any_pb');
export const { Empty: WellKnownEmpty } = load('google-protobuf/google/protobuf/empty_pb');
export const shared = generated('shared_pb');
export const { Status } = generated('status_pb');
export const { ReadReq, ReadResp, AppendResp, BatchAppendResp } = generated('streams_pb');
export const { StreamsService } = generated('streams_grpc_pb');
export const { SupportedMethod, SupportedMethods } = generated('serverfeatures_pb');
export const { ServerFeaturesService } = generated('serverfeatures_grpc_pb');
export const { ClusterInfo, EndPoint, MemberInfo } = generated('gossip_pb');
export const { GossipService } = generated('gossip_grpc_pb');

export const streamNameOf = (identifier) => Buffer.from(identifier.getStreamName_asU8()).toString();
export const identifierOf = (stream: string) =>
  new shared.StreamIdentifier().setStreamName(Buffer.from(stream));

/** A failed call. The server names the kind of failure, and its particulars, in the trailers. */
export function failure(code: string, details: string, trailers: Record<string, string | number> = {}) {
  const metadata = new grpc.Metadata();
  for (const [key, value] of Object.entries(trailers)) metadata.set(key, String(value));
  return { code: grpc.status[code], details, metadata };
}

/** Clients may ask for an id as text, or as two signed 64-bit halves. */
export function uuidOf(id: string, structured: boolean) {
  if (!structured) return new shared.UUID().setString(id);
  const bytes = Buffer.from(id.replaceAll('-', ''), 'hex');
  const halves = new shared.UUID.Structured()
    .setMostSignificantBits(String(bytes.readBigInt64BE(0)))
    .setLeastSignificantBits(String(bytes.readBigInt64BE(8)));
  return new shared.UUID().setStructured(halves);
}
