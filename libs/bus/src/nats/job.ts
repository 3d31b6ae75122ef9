import { type Msg, nanos } from '@nats-io/transport-node';
import type { Queue } from '../bus.ts';
import type { WorkStream } from './work-stream.ts';

/** One delivery of queued work, and the words that tell JetStream what became of it. */
export class Job {
  readonly queue: Queue;
  readonly subject: string;
  readonly payload: Uint8Array;
  readonly count: number;
  /** The same for every delivery of one message. */
  readonly id: string;
  /** How many more messages waited in the queue when this one was sent. */
  readonly backlog: number;
  readonly #stream: WorkStream;
  readonly #incarnation: string | undefined;
  readonly #ackSubject: string;

  constructor(stream: WorkStream, queue: Queue, message: Msg, incarnation: string | undefined) {
    this.queue = queue;
    this.subject = message.subject;
    this.payload = message.data;
    this.#stream = stream;
    this.#incarnation = incarnation;
    this.#ackSubject = message.reply ?? '';
    // $JS.ACK.[<domain>.<account>.]<stream>.<consumer>.<count>.<stream seq>.<consumer seq>.<time>.<pending>
    const tokens = this.#ackSubject.split('.');
    const countAt = tokens.length === 9 ? 4 : 6;
    this.count = Number(tokens[countAt]);
    this.id = `${incarnation} ${tokens[countAt + 1]} ${message.subject}`;
    this.backlog = Number(tokens[countAt + 4]);
  }

  done(): void {
    this.#say('+ACK');
  }

  working(): void {
    this.#say('+WPI');
  }

  handBack(): void {
    this.#say('-NAK');
  }

  retryAfter(delayMs: number): void {
    this.#say(`-NAK ${JSON.stringify({ delay: nanos(delayMs) })}`);
  }

  /** Gives no reason, because nats-server 2.9 ignores a termination that has one. */
  discard(): void {
    this.#say('+TERM');
  }

  // A stream that was made anew numbers from 1 again, so an old acknowledgement would remove other work.
  #say(word: string): void {
    const { keeper, link } = this.#stream;
    if (keeper.incarnation !== undefined && keeper.incarnation === this.#incarnation) {
      link.send(this.#ackSubject, word);
    }
  }
}
