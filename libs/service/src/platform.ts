import type { Bus, InFlight } from '@belay/bus';
import type { Clock, Logger } from '@belay/contracts';
import type { Attendance } from './attendance.ts';
import type { Members } from './members.ts';
import type { Tracer } from './tracer.ts';

/**
 * What every service runs on. A handler reaches the outside world only through this and its own port, such as models or
 * tools.
 */
export interface Platform {
  readonly bus: Bus;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly tracer?: Tracer;
  /** Without it there is one ledger, which owns every stream. */
  readonly members?: Members | undefined;
  /** Without it no worker is ever said to be missing. */
  readonly attendance?: Attendance | undefined;
  /** How long to wait for a ledger's answer before asking again. */
  readonly requestTimeoutMs?: number;
  /** How often an idle ledger looks at its log. Default 50. */
  readonly pollMs?: number;
  /** Lets whatever else is waiting go first. Default `setImmediate`. */
  readonly nextTurn?: () => Promise<void>;
  /** Counts the writes being performed, for a drain to wait for. */
  readonly writes?: InFlight;
  /** Fires when the process gives up on the work in hand, after draining. */
  readonly closing: AbortSignal;
  /** A name that no other call, in this or any other process, returns. */
  readonly uniqueId: () => string;
}
