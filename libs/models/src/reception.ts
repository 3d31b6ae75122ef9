// One response on its way in: inflated if need be, and handed to a format's reader as it arrives.
import type { Transform } from 'node:stream';
import { constants, createBrotliDecompress, createUnzip } from 'node:zlib';
import type { Dispatcher } from 'undici';
import { codeOf, messageOf } from '@belay/contracts';
import { classifyResponse } from './classify.ts';
import type { OnGiveUp } from './deadline.ts';
import type { ReplyReader } from './format.ts';
import { ProblemError } from './problem.ts';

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
type Controller = Dispatcher.DispatchController;

interface Caller {
  /** The proxy in between, if there is one. */
  readonly proxy: string | undefined;
  onSend(): void;
  resolve(): void;
  reject(error: unknown): void;
}

export class Reception implements Dispatcher.DispatchHandler {
  readonly #reader: ReplyReader;
  readonly #onGiveUp: OnGiveUp;
  readonly #caller: Caller;
  #answered = false;
  #refusal: { status: number; headers: ReceivedHeaders; pieces: Buffer[]; bytes: number } | undefined;
  #inflater: Transform | undefined;
  /** Why the body ended early. */
  #cut: Error | undefined;
  /** Set once the caller has its answer, and the rest of the body is unwanted. */
  #drain: NodeJS.Timeout | undefined;

  constructor(reader: ReplyReader, onGiveUp: OnGiveUp, caller: Caller) {
    this.#reader = reader;
    this.#onGiveUp = onGiveUp;
    this.#caller = caller;
  }

  onRequestStart(controller: Controller): void {
    this.#caller.onSend();
    this.#onGiveUp(() => this.#hangUp(controller));
  }

  onResponseStart(controller: Controller, status: number, headers: ReceivedHeaders): void {
    if (status < 200) return;
    this.#answered = true;
    if (status >= 300) this.#refusal = { status, headers, pieces: [], bytes: 0 };
    this.#inflater = inflaterFor(String(headers['content-encoding']))
      ?.on('data', (piece: Buffer) => this.#take(controller, piece))
      .on('end', () => this.#finish())
      .on('error', (error) => this.#hangUp(controller, `it could not be inflated (${error.message})`));
  }

  onResponseData(controller: Controller, piece: Buffer): void {
    if (this.#drain) return;
    if (this.#inflater) this.#inflater.write(piece);
    else this.#take(controller, piece);
  }

  onResponseEnd(): void {
    if (this.#inflater?.writable) this.#inflater.end();
    else this.#finish();
  }

  onResponseError(_controller: unknown, error: Error): void {
    this.#cut ??= error;
    this.onResponseEnd();
  }

  /** Every limit counts these bytes, so a small body that inflates without end is stopped too. */
  #take(controller: Controller, piece: Buffer): void {
    if (this.#drain) return;
    if (this.#refusal) {
      this.#refusal.pieces.push(piece);
      if ((this.#refusal.bytes += piece.length) > ERROR_BODY_BYTES) this.#hangUp(controller);
      return;
    }
    try {
      this.#reader.push(piece);
      if (!this.#reader.done) return;
      this.#caller.resolve();
    } catch (error) {
      this.#caller.reject(error);
    }
    this.#inflater?.destroy();
    // A reader stops at the last event, just before the body's end. Waiting for that keeps the connection.
    this.#drain = setTimeout(() => this.#hangUp(controller), DRAIN_MS).unref();
  }

  #hangUp(controller: Controller, reason = 'the call was abandoned'): void {
    this.#cut ??= new Error(reason);
    this.#inflater?.destroy();
    controller.abort(this.#cut);
    // If all of the body has come while it was being inflated, undici has nothing left to report.
    this.#finish();
  }

  #finish(): void {
    clearTimeout(this.#drain);
    // A refusal stands without the rest of its body, and a finished reply without its usage.
    if (this.#refusal) {
      const { status, headers, pieces } = this.#refusal;
      const header = (name: string): string => String(headers[name] ?? '');
      const response = { status, header, body: new TextDecoder().decode(Buffer.concat(pieces)) };
      return this.#caller.reject(new ProblemError(classifyResponse(response, Date.now())));
    }
    if (this.#cut === undefined || this.#reader.finished) return this.#caller.resolve();
    const { proxy } = this.#caller;
    const what = this.#answered
      ? 'was cut off before its reply was finished'
      : `could not be reached${proxy === undefined ? '' : ` through the proxy at ${proxy}`}`;
    const detail = networkReason(this.#cut);
    this.#caller.reject(new ProblemError({ kind: 'transient', what, detail, interrupted: this.#answered }));
  }
}

/** None is asked for, since compression holds a stream back, but some gateways compress all the same. */
function inflaterFor(encoding: string): Transform | undefined {
  // A body that was cut short gives what it has, and the reader judges whether that is all.
  if (/^(?:gzip|x-gzip|deflate)$/i.test(encoding))
    return createUnzip({ finishFlush: constants.Z_SYNC_FLUSH });
  if (/^br$/i.test(encoding))
    return createBrotliDecompress({ finishFlush: constants.BROTLI_OPERATION_FLUSH });
  return undefined;
}

function networkReason(error: Error): string {
  const code = codeOf(error);
  return NETWORK_REASONS.get(code) ?? (messageOf(error) || code);
}
