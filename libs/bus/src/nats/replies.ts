import { randomUUID } from 'node:crypto';
import { errors, type Msg } from '@nats-io/transport-node';

const NO_RESPONDERS = 503;

interface Awaited {
  readonly subject: string;
  readonly timer: NodeJS.Timeout;
  readonly resolve: (reply: Msg) => void;
  readonly reject: (error: Error) => void;
}

/**
 * Matches replies to requests on one inbox, and fails them with the client's own errors. The client's `request` makes
 * an error with a stack trace even for a success, and cannot fail at once when the connection is lost.
 */
export class Replies {
  readonly #inbox: string;
  /** By reply subject. Each leaves by its time-out at the latest. */
  readonly #awaited = new Map<string, Awaited>();

  constructor(inbox: string) {
    this.#inbox = inbox;
  }

  /** What to subscribe to. */
  get subject(): string {
    return `${this.#inbox}.*`;
  }

  /** `send` gets the subject for the reply. */
  expect(subject: string, timeoutMs: number, send: (reply: string) => void): Promise<Msg> {
    return new Promise((resolve, reject) => {
      // Any service may publish to an inbox, so one reply subject must not give away the next.
      const reply = `${this.#inbox}.${randomUUID()}`;
      send(reply);
      const timer = setTimeout(() => this.#take(reply)?.reject(new errors.TimeoutError()), timeoutMs);
      this.#awaited.set(reply, { subject, timer, resolve, reject });
    });
  }

  receive(message: Msg): void {
    const awaited = this.#take(message.subject);
    if (awaited === undefined) return;
    if (message.data.length > 0 || message.headers?.code !== NO_RESPONDERS) return awaited.resolve(message);
    const cause = new errors.NoRespondersError(awaited.subject);
    awaited.reject(new errors.RequestError(cause.message, { cause }));
  }

  /** Fails the requests that went to `subject`, or all. */
  fail(error: Error, subject?: string): void {
    for (const [reply, awaited] of this.#awaited) {
      if (subject === undefined || subject === awaited.subject) this.#take(reply)?.reject(error);
    }
  }

  #take(reply: string): Awaited | undefined {
    const awaited = this.#awaited.get(reply);
    clearTimeout(awaited?.timer);
    this.#awaited.delete(reply);
    return awaited;
  }
}
