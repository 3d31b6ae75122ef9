import type { NatsFiles } from '@belay/bus';
import type { Logger, RunEventType } from '@belay/contracts';

export interface NatsClientOptions {
  /** Default: `BELAY_NATS_URL`, or else `nats://127.0.0.1:4222`. */
  readonly url?: string | undefined;
  /** Default: `BELAY_NATS_CREDS`, `_NKEY`, `_CA`, `_CERT` and `_KEY`. */
  readonly files?: NatsFiles | undefined;
  /** How long `submit`, `run` and `sendSignal` send again and again before they give up. Default 30,000. */
  readonly patienceMs?: number | undefined;
  /** Hears of lost connections and failed handlers. Default: warnings and errors go to stderr. */
  readonly logger?: Logger | undefined;
}

export interface ConsumerOptions {
  /** Names the place that NATS keeps for this consumer. Processes that share it share the messages. */
  readonly durable: string;
  /** Default: all. */
  readonly definition?: string;
}

export interface OutcomeConsumerOptions extends ConsumerOptions {
  /** Handlers at a time in this process. Default 16. */
  readonly concurrency?: number;
}

export interface EventConsumerOptions extends ConsumerOptions {
  /** Default: all. */
  readonly type?: RunEventType;
}

export interface Consumer {
  /** Takes no more messages, and resolves once those in hand are done. NATS keeps the place. */
  stop(): Promise<void>;
}
