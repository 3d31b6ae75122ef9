import type { Logger } from '@belay/contracts';
import { BusUnavailableError, type RequestHandler, type Subscription } from '../bus.ts';
import { InFlight } from '../in-flight.ts';
import { reasonOf } from '../reason.ts';

interface Server {
  readonly handler: RequestHandler;
  readonly running: InFlight;
}

interface Pending {
  readonly name: string;
  readonly deadline: number;
  readonly resolve: (reply: unknown) => void;
  readonly reject: (error: Error) => void;
}

/** Requests and replies within one process. */
export class LocalRequests {
  readonly #logger: Logger;
  readonly #servers = new Map<string, readonly Server[]>();
  readonly #pending = new Set<Pending>();
  #turn = 0;
  // One timer, set for the earliest deadline, serves all requests: nearly all are answered long before it.
  #timer: NodeJS.Timeout | undefined;
  #timerAt = Infinity;

  constructor(logger: Logger) {
    this.#logger = logger;
  }

  request(name: string, data: unknown, timeoutMs: number): Promise<unknown> {
    const servers = this.#servers.get(name) ?? [];
    const server = servers[this.#turn++ % servers.length];
    if (!server) return Promise.reject(new BusUnavailableError(`Nobody serves "${name}".`));
    return new Promise((resolve, reject) => {
      const pending: Pending = { name, deadline: performance.now() + timeoutMs, resolve, reject };
      this.#pending.add(pending);
      this.#wakeBy(pending.deadline);
      server.running.begin();
      // Not queueMicrotask, which makes an async resource each time.
      void Promise.resolve().then(() => this.#answer(server, pending, data));
    });
  }

  serve(name: string, handler: RequestHandler): Subscription {
    const server: Server = { handler, running: new InFlight() };
    this.#servers.set(name, [...(this.#servers.get(name) ?? []), server]);
    return {
      stop: (): Promise<void> => {
        const others = this.#servers.get(name)?.filter((other) => other !== server) ?? [];
        if (others.length > 0) this.#servers.set(name, others);
        else this.#servers.delete(name);
        return server.running.idle();
      },
    };
  }

  close(): void {
    clearTimeout(this.#timer);
    this.#servers.clear();
    for (const { reject } of this.#pending) reject(new BusUnavailableError('The bus is closed.'));
    this.#pending.clear();
  }

  async #answer(server: Server, pending: Pending, data: unknown): Promise<void> {
    try {
      pending.resolve(await server.handler(data));
    } catch (error) {
      this.#logger.error({ err: error, request: pending.name }, 'A request handler failed.');
      const message = `The server of "${pending.name}" failed: ${reasonOf(error)}`;
      pending.reject(new BusUnavailableError(message, { cause: error }));
    }
    this.#pending.delete(pending);
    if (this.#pending.size === 0) this.#timer?.unref();
    server.running.end();
  }

  #wakeBy(deadline: number): void {
    if (deadline >= this.#timerAt) {
      this.#timer?.ref();
      return;
    }
    clearTimeout(this.#timer);
    this.#timerAt = deadline;
    this.#timer = setTimeout(() => this.#expire(), Math.max(1, deadline - performance.now()));
  }

  #expire(): void {
    const now = performance.now();
    let earliest = Infinity;
    for (const pending of this.#pending) {
      if (pending.deadline > now) {
        earliest = Math.min(earliest, pending.deadline);
        continue;
      }
      this.#pending.delete(pending);
      pending.reject(new BusUnavailableError(`The server of "${pending.name}" did not answer in time.`));
    }
    this.#timer = undefined;
    this.#timerAt = Infinity;
    this.#wakeBy(earliest);
  }
}
