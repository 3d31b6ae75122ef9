import type { Logger } from '@belay/contracts';

export interface NatsBusOptions {
  /** `nats://` or `tls://`, with `user:password@` or `token@` if needed. Commas separate several servers. */
  readonly url: string;
  /** Names the connection in the server's monitoring. */
  readonly name: string;
  /** How long a worker may be silent before its work is handed on. */
  readonly ackWaitMs: number;
  readonly logger: Logger;
  /** Copies of the work stream in a NATS cluster. If unset, a new stream has one and an old one stays as it is. */
  readonly replicas?: number;
  /** Ends the wait for the server, rejecting with its reason. Has no effect once connected. */
  readonly signal?: AbortSignal;
}
