import { errors } from '@nats-io/transport-node';
import { LRUCache } from 'lru-cache';
import { BusUnavailableError, type RequestOptions } from '../bus.ts';
import { reasonOf } from '../reason.ts';
import { encode } from './codec.ts';
import type { Link } from './link.ts';
import { assertFits, type Chunker } from './chunks.ts';
import { FAILED_HEADER } from './responder.ts';
import { subjects } from './subjects.ts';
import { within } from './within.ts';

/** The longest wait for a preferred server before looking for another. */
const PATIENCE_MS = 1_000;
/** How long a silence is remembered. NATS takes minutes to drop a paused process from a queue group. */
const SUSPICION_MS = 10_000;
const MAX_SUSPECTS = 1_000;

interface Question {
  readonly name: string;
  readonly bytes: Uint8Array;
  readonly deadline: number;
}

interface Answer {
  readonly data: unknown;
}

function reachedNobody(error: unknown): boolean {
  return error instanceof errors.RequestError && error.isNoResponders();
}

function timeLeftMs({ deadline }: Question): number {
  return Math.max(1, Math.ceil(deadline - performance.now()));
}

function unavailable(name: string, error: unknown): BusUnavailableError {
  if (error instanceof BusUnavailableError) return error;
  if (error instanceof AggregateError) return unavailable(name, error.errors.at(-1));
  if (reachedNobody(error)) return new BusUnavailableError(`Nobody serves "${name}".`);
  if (error instanceof errors.TimeoutError) {
    return new BusUnavailableError(`The server of "${name}" did not answer in time.`);
  }
  return new BusUnavailableError(`The request "${name}" failed: ${reasonOf(error)}`, { cause: error });
}

/** The asking side of requests. */
export class Requester {
  readonly #link: Link;
  readonly #chunker: Chunker;
  readonly #silentServers = new LRUCache<string, true>({ max: MAX_SUSPECTS, ttl: SUSPICION_MS });
  /** Request names whose queue group may have a silent member. */
  readonly #suspectGroups = new LRUCache<string, true>({ max: MAX_SUSPECTS, ttl: SUSPICION_MS });

  constructor(link: Link, chunker: Chunker) {
    this.#link = link;
    this.#chunker = chunker;
  }

  async request(name: string, data: unknown, { timeoutMs, prefer }: RequestOptions): Promise<unknown> {
    this.#link.assertUp();
    const question: Question = { name, bytes: encode(data), deadline: performance.now() + timeoutMs };
    assertFits(question.bytes.length);
    try {
      if (!prefer) return (await this.#askAny(question)).data;
      if (this.#silentServers.has(prefer)) return (await this.#askQuickest(question)).data;
      return (await this.#askPreferred(question, prefer)).data;
    } catch (error) {
      if (error instanceof errors.TimeoutError) this.#suspectGroups.set(name, true);
      throw unavailable(name, error);
    }
  }

  async #askPreferred(question: Question, server: string): Promise<Answer> {
    const first = this.#ask(subjects.oneServer(question.name, server), question);
    try {
      const answer = await within(Math.min(PATIENCE_MS, timeLeftMs(question) / 2), first);
      if (answer) return answer;
    } catch (error) {
      if (reachedNobody(error)) return this.#askAny(question);
      throw error;
    }
    // The server may be paused or merely slow, so its answer still counts while another is asked.
    this.#silentServers.set(server, true);
    this.#suspectGroups.set(question.name, true);
    const late = first.then((answer) => {
      this.#silentServers.delete(server);
      return answer;
    });
    const second = this.#ping(question).then((awake) =>
      awake === server ? first : this.#ask(subjects.oneServer(question.name, awake), question),
    );
    // If nobody is left to answer the ping, the first server is gone and its answer will never come.
    const gone = second.catch((error: unknown) => (reachedNobody(error) ? Promise.reject(error) : late));
    return Promise.race([gone, Promise.any([second, late])]);
  }

  #askAny(question: Question): Promise<Answer> {
    if (this.#suspectGroups.has(question.name)) return this.#askQuickest(question);
    return this.#ask(subjects.anyServer(question.name), question);
  }

  async #askQuickest(question: Question): Promise<Answer> {
    const server = await this.#ping(question);
    try {
      return await this.#ask(subjects.oneServer(question.name, server), question);
    } catch (error) {
      if (reachedNobody(error)) return this.#ask(subjects.anyServer(question.name), question);
      throw error;
    }
  }

  /** Pings all servers, and names the first to answer. The queue group could pick a paused one. */
  async #ping(question: Question): Promise<string> {
    const subject = subjects.ping(question.name);
    return (await this.#link.request(subject, '', { timeout: timeLeftMs(question) })).string();
  }

  async #ask(subject: string, question: Question): Promise<Answer> {
    const timeout = timeLeftMs(question);
    const { payload, headers, release } = this.#chunker.pack(question.bytes, timeout);
    try {
      const reply = await this.#link.request(subject, payload, { timeout, headers });
      if (reply.headers?.has(FAILED_HEADER)) {
        throw new BusUnavailableError(`The server of "${question.name}" failed: ${reply.string()}`);
      }
      return { data: await this.#chunker.unpack(reply, question.deadline) };
    } finally {
      release?.();
    }
  }
}
