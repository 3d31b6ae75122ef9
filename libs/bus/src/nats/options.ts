import type { Environment, Logger, UserError } from '@belay/contracts';

/** Paths of files. Each is read again at every reconnection, so it can be replaced while a process runs. */
export interface NatsFiles {
  /** A user's JWT and seed, as `nsc` writes them. */
  readonly creds?: string | undefined;
  /** A user's NKey seed. */
  readonly nkey?: string | undefined;
  /** The authority that signed the server's certificate, as PEM. */
  readonly ca?: string | undefined;
  /** A client certificate and its private key, as PEM. */
  readonly cert?: string | undefined;
  readonly key?: string | undefined;
}

/** An empty variable counts as unset. */
export function natsFilesIn(environment: Environment): NatsFiles {
  const path = (name: string): string | undefined => environment[`BELAY_NATS_${name}`] || undefined;
  return { creds: path('CREDS'), nkey: path('NKEY'), ca: path('CA'), cert: path('CERT'), key: path('KEY') };
}

export interface NatsOptions {
  /** `nats://` or `tls://`, with `user:password@` or `token@` if needed. Commas separate several servers. */
  readonly url: string;
  readonly files?: NatsFiles;
  /** Names the connection in the server's monitoring. */
  readonly name: string;
  readonly logger: Logger;
  /** Ends the wait for the server, rejecting with its reason. Has no effect once connected. */
  readonly signal?: AbortSignal;
}

export interface NatsBusOptions extends NatsOptions {
  /** How long a worker may be silent before its work is handed on. */
  readonly ackWaitMs: number;
  /** Copies of each stream in a NATS cluster. If unset, a new stream has one and an old one stays as it is. */
  readonly replicas?: number;
  /** Takes replies on subjects that permissions can hide from other services, which then cannot forge them. */
  readonly privateInboxes?: boolean;
}

/** For whatever is unset, a new stream takes the default and an old one stays as it is. */
export interface Retention {
  readonly outcomesMs?: number;
  readonly eventsMs?: number;
  readonly mostEvents?: number;
}

export interface NatsPublicBusOptions extends NatsBusOptions {
  readonly retention?: Retention;
  /** Called if, after a wipe, a ledger with another store joined first. This one must then stop. */
  readonly onDisplaced: (error: UserError) => void;
}
