import type { Addition, AlertSource } from '@belay/core';

/** Somewhere that events of runs, or rollbacks, must reach, at least once. */
export interface Channel {
  /** Part of a stream's name, so it must stay the same for the channel's life. */
  readonly name: string;
  /** For metrics, so it holds no secret. */
  readonly receiver: string;
  /** How many events are sent side by side. */
  readonly atOnce: number;
  /** An event is sent only once those before it in its run have arrived. */
  readonly ordered?: boolean;
  /** How long later events wait for an answer to one. By default, until it comes. */
  readonly patienceMs?: number;
  /** The longest pause between attempts in an outage. Default 30 seconds. */
  readonly longestRetryMs?: number;
  /** For a receiver that can lose what it was sent: when `epoch` changes, the last `resendMs` are sent again. */
  readonly memory?: { epoch(): Promise<string>; readonly resendMs: number };
  /**
   * For a channel that the settings name: the event that added it, after which it begins in the log.
   * `last` is the hash of the one by which the channel's place was found.
   */
  addition?(last: string | null): Promise<Addition | undefined>;
  types(): readonly AlertSource['type'][];
  /** Whether there is anything left to send for an event of those types. */
  wants?(event: AlertSource): boolean;
  /**
   * Throws if it may not have arrived. An outage of the bus or the store holds up the channel; any other error, only
   * this event. `json` is the event as the store holds it.
   */
  send(event: AlertSource, stopping: AbortSignal, json: string): Promise<void>;
}

/** The receiver will never take this event. */
export class UndeliverableError extends Error {}
