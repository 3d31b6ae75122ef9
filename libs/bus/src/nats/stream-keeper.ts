import type { JetStreamManager } from '@nats-io/jetstream';
import { reasonOf } from '../reason.ts';
import type { Link } from './link.ts';
import { ensureStream, type StreamSpec } from './streams.ts';
import { subjects } from './subjects.ts';

const CHECK_INTERVAL_MS = 1_000;

/** Keeps one stream in existence, and notices when its messages may have been lost. */
export class StreamKeeper {
  readonly #link: Link;
  readonly #manager: JetStreamManager;
  readonly #spec: StreamSpec;
  readonly #resetListeners: (() => void)[] = [];
  readonly #timer: NodeJS.Timeout;
  #created: string;
  #maxMessageBytes = Infinity;
  #confirmed = true;
  #resetDue = false;
  #problem: string | undefined;
  #checking: Promise<void> | undefined;
  #linkChanges = 0;

  constructor(link: Link, manager: JetStreamManager, spec: StreamSpec, created: string) {
    this.#link = link;
    this.#manager = manager;
    this.#spec = spec;
    this.#created = created;
    this.#timer = setInterval(() => void this.check(), CHECK_INTERVAL_MS).unref();
    link.onChange((up) => {
      this.#confirmed = false;
      this.#resetDue = true;
      // A look that was under way will only time out. Nobody should wait for it, or believe it.
      this.#linkChanges += 1;
      this.#checking = undefined;
      if (up) void this.check();
    });
    link.subscribe(subjects.workLost, () => {
      this.#resetDue = true;
    });
  }

  /** Differs each time the stream is made anew. Undefined from a lost connection until the next look. */
  get incarnation(): string | undefined {
    return this.#confirmed ? this.#created : undefined;
  }

  /** The stream's own limit on one message, as of the last look. */
  get maxMessageBytes(): number {
    return this.#maxMessageBytes;
  }

  problem(): string | undefined {
    return this.#problem ?? (this.#confirmed ? undefined : `The stream ${this.#spec.name} is not back yet.`);
  }

  onReset(listener: () => void): void {
    this.#resetListeners.push(listener);
  }

  /** Never rejects: the outcome is in `problem()`. */
  check(): Promise<void> {
    this.#checking ??= this.#look().finally(() => {
      this.#checking = undefined;
    });
    return this.#checking;
  }

  stop(): void {
    clearInterval(this.#timer);
  }

  async #look(): Promise<void> {
    if (!this.#link.up) return;
    const linkChanges = this.#linkChanges;
    try {
      const { created, config, cluster } = await ensureStream(this.#manager, this.#spec);
      if (linkChanges !== this.#linkChanges) return;
      this.#resetDue ||= created !== this.#created;
      this.#created = created;
      this.#maxMessageBytes = config.max_msg_size > 0 ? config.max_msg_size : Infinity;
      this.#confirmed = true;
      this.#problem = undefined;
      this.#link.node.noteStream(cluster);
    } catch (error) {
      if (this.#link.closed || linkChanges !== this.#linkChanges) return;
      const problem = `The stream ${this.#spec.name} on ${this.#link.where} is unavailable (${reasonOf(error)}).`;
      if (problem !== this.#problem) this.#link.logger.warn({}, problem);
      this.#problem = problem;
      this.#resetDue = true;
      this.#link.node.noteFailure(error);
      return;
    }
    if (this.#resetDue) this.#announceReset();
  }

  #announceReset(): void {
    this.#resetDue = false;
    for (const listener of this.#resetListeners) {
      try {
        listener();
      } catch (error) {
        this.#link.logger.error({ err: error }, 'A reset listener failed.');
      }
    }
  }
}
