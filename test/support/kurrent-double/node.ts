// What the double's handlers share: its settings, its faults, and who may call it.
import { Log, sizeOf, type Expected, type ProposedEvent, type Written } from './log.ts';
import { failure } from './protocol.ts';

const MOST_EVENT_BYTES = 16 * 1024 * 1024;

export interface DoubleOptions {
  /** Whether ServerFeatures lists BatchAppend, as real servers do. Default true. */
  batchAppend?: boolean;
  /** Default 1 MiB, the limit through version 25.0. */
  maxAppendBytes?: number;
  /** Default 127.0.0.1. */
  host?: string;
  /** How long a write that the server dropped waits for its time-out. Default 2 seconds. */
  writeTimeoutMs?: number;
  /** Serves TLS, and takes only this `user:password`. */
  secure?: { key: Buffer; cert: Buffer; login: string };
}

/** `timeout` and `silence` commit first. The others do not. `silence` and `ignore` never answer. */
export type Fault = 'timeout' | 'silence' | 'busy' | 'not_ready' | 'ignore';

export interface Append {
  stream: string;
  expected: Expected;
  events: ProposedEvent[];
  /** A time by the client's clock. */
  deadline?: number;
}

export type AppendResult =
  | Written
  | { kind: 'timeout' | 'busy' | 'not_ready' | 'unanswered' | 'deleted' }
  | { kind: 'too_large' | 'event_too_large'; limit: number };

type Answer = (result: AppendResult) => void;

export class Node {
  readonly log = new Log();
  readonly options: DoubleOptions;
  /** What has been asked of it, and how many events its reads have sent. */
  readonly counts = { append: 0, batchAppend: 0, read: 0, eventsSent: 0, overtaken: 0 };
  /** Asked about each append. */
  faultOf: (append: Append) => Fault | undefined = () => undefined;
  ignoresReads = false;
  /** Reads of `$all` that start at a position fail, as when a chunk cannot be read. */
  failsReads = false;
  /** How far its clock is ahead of its clients'. */
  clockAheadMs = 0;
  /** While set, what it writes is neither answered nor readable until `index` is called. */
  holdsIndex = false;
  /** Set while this node follows another. Calls that do not require the leader still get its stale log. */
  leaderPort: number | undefined;
  leaderHost = '127.0.0.1';
  readonly #unindexed = new Map<string, [Append, Answer]>();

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
      'leader-endpoint-host': this.leaderHost,
      'leader-endpoint-port': this.leaderPort,
    });
  }

  /** A write is indexed, and answered, a moment after it arrives. */
  append(append: Append, answer: Answer) {
    const { stream, expected, events, deadline = Infinity } = append;
    if (deadline <= Date.now() + this.clockAheadMs) return answer({ kind: 'timeout' });
    const [original] = this.#unindexed.get(stream) ?? [];
    if (original?.expected === expected && original.events[0].id === events[0].id)
      return this.#overtake(append, answer);
    this.#index(stream);
    this.#unindexed.set(stream, [append, answer]);
    if (!this.holdsIndex) setImmediate(() => this.#index(stream));
  }

  index() {
    this.holdsIndex = false;
    for (const stream of this.#unindexed.keys()) this.#index(stream);
  }

  /** The server knows a write that is not indexed by a cache of ids, which keeps the first stream of each. */
  #overtake({ stream, events: [{ id }], expected }: Append, answer: Answer) {
    this.counts.overtaken += 1;
    if ((this.log.streamOfId.get(id) ?? stream) !== stream)
      answer({ kind: 'conflict', revision: Number(expected) + 1 });
    else setTimeout(answer, this.options.writeTimeoutMs ?? 2000, { kind: 'timeout' }).unref();
  }

  #index(stream: string) {
    const [append, answer] = this.#unindexed.get(stream) ?? [];
    this.#unindexed.delete(stream);
    answer?.(this.#write(append));
  }

  #write(append: Append): AppendResult {
    const { maxAppendBytes = 1024 * 1024 } = this.options;
    const sizes = append.events.map(sizeOf);
    if (sizes.some((size) => size > MOST_EVENT_BYTES))
      return { kind: 'event_too_large', limit: MOST_EVENT_BYTES };
    if (sizes.reduce((sum, size) => sum + size, 0) > maxAppendBytes)
      return { kind: 'too_large', limit: maxAppendBytes };
    if (this.log.tombstones.has(append.stream)) return { kind: 'deleted' };
    const fault = this.faultOf(append);
    if (fault === 'busy' || fault === 'not_ready') return { kind: fault };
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
