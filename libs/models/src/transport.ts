// Sends one request, and hands the body to a format's reader as it arrives. It drives undici's dispatcher itself:
// `fetch` and the providers' clients take several times the CPU, and hide how a stream ended.
import { Agent, type Dispatcher } from 'undici';
import { codeOf, messageOf, type JsonObject } from '@belay/contracts';
import { classifyResponse } from './classify.ts';
import type { OnGiveUp } from './deadline.ts';
import type { ReplyReader } from './format.ts';
import { ProblemError } from './problem.ts';
import type { Endpoint } from './settings.ts';

const ERROR_BODY_BYTES = 256 * 1024;
const DRAIN_MS = 1000;

const TIMED_OUT = 'the connection timed out';
const CLOSED = 'the server closed the connection';
const NETWORK_REASONS = new Map([
  ['ECONNREFUSED', 'the connection was refused'],
  ['ECONNRESET', CLOSED],
  ['EPIPE', CLOSED],
  ['UND_ERR_SOCKET', CLOSED],
  ['ETIMEDOUT', TIMED_OUT],
  ['UND_ERR_CONNECT_TIMEOUT', TIMED_OUT],
  ['ENOTFOUND', 'its host name was not found'],
  ['EAI_AGAIN', 'its host name could not be looked up'],
  ['EHOSTUNREACH', 'there is no route to its host'],
  ['ENETUNREACH', 'the network is unreachable'],
]);

type ReceivedHeaders = Record<string, string | string[] | undefined>;

export interface Exchange {
  readonly endpoint: Endpoint;
  readonly path: string;
  readonly body: JsonObject;
  readonly reader: ReplyReader;
  /** Called once there is a connection, just before the request is written to it. */
  readonly onSend: () => void;
}

export class Transport {
  // The caller's deadline is the only limit once connected: a model may think in silence for many minutes.
  readonly #agent = new Agent({ headersTimeout: 0, bodyTimeout: 0 });

  /** Resolves once the reader has had the whole reply. */
  send({ endpoint, path, body, reader, onSend }: Exchange, onGiveUp: OnGiveUp): Promise<void> {
    const { origin, basePath, query, authorization } = endpoint;
    const headers = ['accept', 'application/json', 'content-type', 'application/json', 'user-agent', 'belay'];
    if (authorization !== null) headers.push('authorization', authorization);
    const request = {
      origin,
      path: basePath + path + query,
      method: 'POST',
      headers,
      body: JSON.stringify(body),
    };
    return new Promise((resolve, reject) => {
      this.#agent.dispatch(request, new Reception(reader, onGiveUp, { onSend, resolve, reject }));
    });
  }

  close(): Promise<void> {
    return this.#agent.destroy();
  }
}

interface Caller {
  onSend(): void;
  resolve(): void;
  reject(error: unknown): void;
}

/** One response on its way in. */
class Reception implements Dispatcher.DispatchHandler {
  readonly #reader: ReplyReader;
  readonly #onGiveUp: OnGiveUp;
  readonly #caller: Caller;
  #answered = false;
  #refusal: { status: number; headers: ReceivedHeaders; pieces: Buffer[]; bytes: number } | undefined;
  /** Set once the caller has its answer, and the rest of the body is unwanted. */
  #drain: NodeJS.Timeout | undefined;

  constructor(reader: ReplyReader, onGiveUp: OnGiveUp, caller: Caller) {
    this.#reader = reader;
    this.#onGiveUp = onGiveUp;
    this.#caller = caller;
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.#caller.onSend();
    this.#onGiveUp(() => hangUp(controller));
  }

  onResponseStart(_controller: unknown, status: number, headers: ReceivedHeaders): void {
    this.#answered = status >= 200;
    if (status >= 300) this.#refusal = { status, headers, pieces: [], bytes: 0 };
  }

  onResponseData(controller: Dispatcher.DispatchController, piece: Buffer): void {
    if (this.#drain) return;
    if (this.#refusal) {
      this.#refusal.pieces.push(piece);
      if ((this.#refusal.bytes += piece.length) > ERROR_BODY_BYTES) hangUp(controller);
      return;
    }
    try {
      this.#reader.push(piece);
      if (!this.#reader.done) return;
      this.#caller.resolve();
    } catch (error) {
      this.#caller.reject(error);
    }
    // A reader stops at the last event, just before the body's end. Waiting for that keeps the connection.
    this.#drain = setTimeout(hangUp, DRAIN_MS, controller).unref();
  }

  onResponseEnd(): void {
    clearTimeout(this.#drain);
    if (this.#refusal === undefined) return this.#caller.resolve();
    const { status, headers, pieces } = this.#refusal;
    const header = (name: string): string => String(headers[name] ?? '');
    const response = { status, header, body: new TextDecoder().decode(Buffer.concat(pieces)) };
    this.#caller.reject(new ProblemError(classifyResponse(response, Date.now())));
  }

  onResponseError(_controller: unknown, error: Error): void {
    // A refusal stands without the rest of its body, and a finished reply without its usage.
    if (this.#refusal || this.#drain || this.#reader.finished) return this.onResponseEnd();
    const what = this.#answered ? 'was cut off before its reply was finished' : 'could not be reached';
    const detail = networkReason(error);
    this.#caller.reject(new ProblemError({ kind: 'transient', what, detail, interrupted: this.#answered }));
  }
}

function hangUp(controller: Dispatcher.DispatchController): void {
  controller.abort(new Error('The call was abandoned.'));
}

function networkReason(error: Error): string {
  const code = codeOf(error);
  return NETWORK_REASONS.get(code) ?? (messageOf(error) || code);
}
