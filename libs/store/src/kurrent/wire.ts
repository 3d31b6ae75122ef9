// The two messages that carry events. The client's generated code takes ten times as long over them.
import protobuf from 'protobufjs';
import type { NewRecord } from '../event-store.ts';

/** Only the fields that are used. On the wire, text and bytes are alike. */
const { root } = protobuf.parse(`
  syntax = "proto3";
  message Empty {}
  message Uuid { string text = 2; }
  message Stream { string name = 3; }
  message Expectation { Stream stream = 1; oneof state { uint64 revision = 2; Empty noStream = 3; } }
  message Proposed { Uuid id = 1; map<string, string> system = 2; string metadata = 3; string data = 4; }
  message Append { Uuid correlation = 1; Expectation options = 2; repeated Proposed events = 3; bool isFinal = 4; }
  message Stored {
    Uuid id = 1; Stream stream = 2; uint64 revision = 3; uint64 prepare = 4; uint64 commit = 5;
    map<string, string> system = 6; string metadata = 7; bytes data = 8;
  }
  message Found { Stored event = 1; }
  message Reply { Found found = 1; Empty confirmation = 2; Empty streamNotFound = 4; }
`);
const [APPEND, REPLY] = [root.lookupType('Append'), root.lookupType('Reply')];

interface Uint64 {
  toNumber(): number;
}

export interface StoredEvent {
  readonly id: { readonly text: string };
  readonly stream: { readonly name: string };
  readonly revision: Uint64;
  readonly prepare: Uint64;
  readonly commit: Uint64;
  readonly system: { readonly type?: string };
  readonly metadata: string;
  readonly data: Buffer;
}

/** One message of a read or a subscription. */
export interface Reply {
  readonly found: { readonly event: StoredEvent | null } | null;
  readonly confirmation: object | null;
  readonly streamNotFound: object | null;
}

export interface Append {
  /** With its prefix. */
  readonly stream: string;
  readonly expected: number;
  readonly records: readonly NewRecord[];
  readonly metadata: string;
}

export function decodeReply(bytes: Buffer): Reply {
  // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- It has the shape of the schema above.
  return REPLY.decode(bytes) as unknown as Reply;
}

/** It names no deadline, so the server's own applies. The client would send a time, which a slow clock makes past. */
export function encodeAppend(correlation: string, { stream, expected, records, metadata }: Append): Buffer {
  const bytes = APPEND.encode({
    correlation: { text: correlation },
    options: { stream: { name: stream }, ...(expected === -1 ? { noStream: {} } : { revision: expected }) },
    events: records.map(({ id, type, json }) => ({
      id: { text: id },
      system: { type, 'content-type': 'application/json' },
      metadata,
      data: json,
    })),
    isFinal: true,
  }).finish();
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}
