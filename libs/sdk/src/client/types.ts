import type { CallerInfo, KeyInfo, LiveText, RunEvent, Summary } from '@belay/contracts';

export interface ClientOptions {
  /** Default: `BELAY_URL`, or else `http://127.0.0.1:7400`. */
  readonly url?: string | undefined;
  /** Default: `BELAY_KEY`. */
  readonly key?: string | undefined;
}

export interface CallOptions {
  readonly signal?: AbortSignal | undefined;
}

export interface SubmitOptions extends CallOptions {
  /** Such as `30s`: how long to hold the answer for the run to end or to wait for a person. */
  readonly wait?: string;
}

export interface CancelOptions {
  /** A run that has ended already keeps its pending calls. */
  readonly unlessEnded?: boolean;
}

export interface FollowOptions extends CallOptions {
  /** The `seq` of the last event that the caller has. Default: start from the first. */
  readonly after?: number;
  /** How many times in a row to connect again without getting anywhere. Default 10, about half a minute. */
  readonly reconnects?: number;
  /** The model's text as it arrives. Pieces may be lost; the step's `reasoning` event has all of it. */
  readonly onText?: (piece: LiveText) => void;
}

export type Trajectory = Summary & { events: RunEvent[] };

/** `key` is the secret, which is never shown again. */
export type NewKey = KeyInfo & { key: string };

/** Whom the server takes the client's key or token for. */
export type Caller = CallerInfo;
