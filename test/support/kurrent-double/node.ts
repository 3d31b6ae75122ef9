// What the double's handlers share: its settings, its faults, and who may call it.
import { Log, sizeOf, type Expected, type ProposedEvent, type Written } from './log.ts';
import { failure } from './protocol.ts';

const MOST_EVENT_BYTES = 16 * 1024 * 1024;

export interface DoubleOptions {
  /** Whether ServerFeatures lists BatchAppend, as real servers do. Default true. */
  batchAppend?: boolean;
  /** Default 1 MiB, the limit through version 25.0. */
  maxAppendBytes?: number;
  /** Serves TLS, and takes only this `user:password`. */
  secure?: { key: Buffer; cert: Buffer; login: string };
}

/** `timeout` and `silence` commit first. `busy` and `ignore` do not. `silence` and `ignore` never answer. */
export type Fault = 'timeout' | 'silence' | 'busy' | 'ignore';

export interface Append {
  stream: string;
  expected: Expected;
  events: ProposedEvent[];
}

export type AppendResult =
  | Written
  | { kind: 'timeout' | 'busy' | 'unanswered' | 'deleted' }
  | { kind: 'too_large' | 'event_too_large'; limit: number };

export class Node {
  readonly log = new Log();
  readonly options: DoubleOptions;
  /** What has been asked of it, and how many events its reads have sent. */
  readonly counts = { append: 0, batchAppend: 0, read: 0, eventsSent: 0 };
  /** Asked about each append. */
  faultOf: (append: Append) => Fault | undefined = () => undefined;
  ignoresReads = false;
  /** Set while this node follows another. Calls that do not require the leader still get its stale log. */
  leaderPort: number | undefined;

  constructor(options: DoubleOptions) {
    this.options = options;
  }

  /** The failure that a call gets before it is looked at, if any. */
  refusalOf({ metadata }) {
    const { secure } = this.options;
    if (secure && metadata.get('authorization')[0] !== `Basic ${btoa(secure.login)}`) {
      return failure('UNAUTHENTICATED', 'Bad gRPC response. HTTP status code: 401');
    }
    if (this.leaderPort === undefined || metadata.get('requires-leader')[0] !== 'true') return undefined;
    return failure('NOT_FOUND', 'Leader info available', {
      exception: 'not-leader',
      'leader-endpoint-host': '127.0.0.1',
      'leader-endpoint-port': this.leaderPort,
    });
  }

  append(append: Append): AppendResult {
    const { maxAppendBytes = 1024 * 1024 } = this.options;
    const sizes = append.events.map(sizeOf);
    if (sizes.some((size) => size > MOST_EVENT_BYTES))
      return { kind: 'event_too_large', limit: MOST_EVENT_BYTES };
    if (sizes.reduce((sum, size) => sum + size, 0) > maxAppendBytes)
      return { kind: 'too_large', limit: maxAppendBytes };
    if (this.log.tombstones.has(append.stream)) return { kind: 'deleted' };
    const fault = this.faultOf(append);
    if (fault === 'busy') return { kind: 'busy' };
    if (fault === 'ignore') return { kind: 'unanswered' };
    const written = this.log.append(append.stream, append.expected, append.events);
    if (fault === undefined) return written;
    return { kind: fault === 'timeout' ? 'timeout' : 'unanswered' };
  }
}

export function streamDeleted(stream: string) {
  const trailers = { exception: 'stream-deleted', 'stream-name': stream };
  return failure('FAILED_PRECONDITION', `Event stream '${stream}' is deleted.`, trailers);
}
