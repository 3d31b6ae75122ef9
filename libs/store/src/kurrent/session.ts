import { readFileSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import {
  Channel,
  credentials,
  type CallOptions,
  type ChannelCredentials,
  type Metadata,
} from '@grpc/grpc-js';
import { KurrentDBClient } from '@kurrent/kurrentdb-client';
import services, {
  type StreamsClient,
} from '@kurrent/kurrentdb-client/generated/kurrentdb/protocols/v1/streams_grpc_pb.js';
import type { Address } from './address.ts';

interface Call {
  cancel(): void;
  once(event: 'status', listener: () => void): unknown;
}

/** A decision must never rest on a follower's stale answer. */
export const ON_THE_LEADER = { requiresLeader: true } as const;

const KEEP_ALIVE_MS = 10_000;
const MOST_MESSAGE_BYTES = 17 * 1024 * 1024;

/**
 * One connection. The client finds the node and logs in, but on a channel that is made here: it can neither close its
 * own nor point one at an IPv6 address.
 */
export class Session {
  readonly client: KurrentDBClient;
  readonly openedAt = performance.now();
  readonly #channels = new Set<Channel>();
  readonly #calls = new Set<Call>();
  #closed = false;

  /** `leader` is a host and port to use in place of the configured ones. */
  constructor(address: Address, leader: string | undefined) {
    this.client = KurrentDBClient.connectionString(address.connectionString);
    const security = securityOf(address);
    this.client['createChannel'] = async (): Promise<Channel> => {
      const target = bracketed(leader ?? (await this.client['resolveUri']()));
      if (this.#closed) throw new Error('The connection is closed.');
      const channel = new Channel(target, security, channelOptionsOf(address));
      this.#channels.add(channel);
      return channel;
    };
  }

  /** Starts a call on the leader, which ends with the session. Without a deadline of its own it has the configured one. */
  async start<Started extends Call>(
    call: (streams: StreamsClient, metadata: Metadata, options: CallOptions) => Started,
    deadline?: number,
  ): Promise<Started> {
    const streams: StreamsClient = await this.client['getGRPCClient'](services.StreamsClient, 'streams');
    const started = call(streams, ...this.client['callArguments'](ON_THE_LEADER, { deadline }));
    this.#calls.add(started);
    started.once('status', () => this.#calls.delete(started));
    return started;
  }

  close(): void {
    this.#closed = true;
    for (const call of this.#calls) call.cancel();
    for (const channel of this.#channels) channel.close();
  }
}

function bracketed(endpoint: string): string {
  const host = endpoint.slice(0, endpoint.lastIndexOf(':'));
  return isIPv6(host) ? `[${host}]${endpoint.slice(host.length)}` : endpoint;
}

function securityOf({ tls, options }: Address): ChannelCredentials {
  if (!tls) return credentials.createInsecure();
  const [ca, key, certificate] = ['tlsCAFile', 'userKeyFile', 'userCertFile'].map((name) =>
    options[name] === undefined ? null : readFileSync(options[name]),
  );
  return credentials.createSsl(ca, key, certificate, {
    rejectUnauthorized: options['tlsVerifyCert'] !== 'false',
  });
}

function channelOptionsOf({ options }: Address): Record<string, number> {
  const interval = (name: string): number =>
    options[name] === '-1' ? Number.MAX_VALUE : Number(options[name] ?? KEEP_ALIVE_MS);
  return {
    'grpc.keepalive_time_ms': interval('keepAliveInterval'),
    'grpc.keepalive_timeout_ms': interval('keepAliveTimeout'),
    'grpc.max_receive_message_length': MOST_MESSAGE_BYTES,
    // A connection in the shared pool would outlive its channel.
    'grpc.use_local_subchannel_pool': 1,
    // Neither is used, and both cost time on every message.
    'grpc.enable_retries': 0,
    'grpc.enable_channelz': 0,
  };
}
