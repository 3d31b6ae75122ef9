// The only file that knows the openai client. It sends a request, and hands the body to a format's reader.
import { LRUCache } from 'lru-cache';
import { APIConnectionError, APIConnectionTimeoutError, APIError, OpenAI } from 'openai';
import { Agent } from 'undici';
import { messageOf, type JsonObject } from '@belay/contracts';
import { classifyResponse, type ErrorResponse } from './classify.ts';
import { LONGEST_TIMER_MS } from './deadline.ts';
import type { ReplyReader } from './format.ts';
import { ProblemError, type Problem } from './problem.ts';
import type { Endpoint } from './settings.ts';
import { undiciFetch } from './undici-fetch.ts';

const TIMED_OUT = 'the connection timed out';
const CLOSED = 'the server closed the connection';
const NETWORK_REASONS = new Map([
  ['ECONNREFUSED', 'the connection was refused'],
  ['ECONNRESET', CLOSED],
  ['EPIPE', CLOSED],
  ['UND_ERR_SOCKET', CLOSED],
  ['ETIMEDOUT', TIMED_OUT],
  ['ENOTFOUND', 'its host name was not found'],
  ['EAI_AGAIN', 'its host name could not be looked up'],
  ['EHOSTUNREACH', 'there is no route to its host'],
  ['ENETUNREACH', 'the network is unreachable'],
]);

/** The client's own errors keep only the body's `error` field, which not every provider uses. */
class StatusError extends APIError {
  readonly response: ErrorResponse;

  constructor(response: ErrorResponse) {
    super(response.status, undefined, undefined, response.headers);
    this.response = response;
  }
}

class Client extends OpenAI {
  constructor(baseURL: string, agent: Agent) {
    // Each option that is left out would be read from an OPENAI_* variable, and sent to whichever server this is.
    super({
      baseURL,
      apiKey: 'set on each request',
      adminAPIKey: null,
      organization: null,
      project: null,
      webhookSecret: null,
      logLevel: 'off',
      maxRetries: 0,
      timeout: LONGEST_TIMER_MS,
      fetch: undiciFetch(agent),
    });
    // No option turns OPENAI_CUSTOM_HEADERS off.
    this._options.defaultHeaders = undefined;
  }

  protected override makeStatusError(
    status: number,
    parsed: object | undefined,
    text: string | undefined,
    headers: Headers,
  ): APIError {
    return new StatusError({ status, headers, body: text ?? JSON.stringify(parsed) });
  }
}

export interface Exchange {
  readonly endpoint: Endpoint;
  readonly path: string;
  readonly body: JsonObject;
  readonly reader: ReplyReader;
}

export class Transport {
  // The caller's signal is the only limit once connected: a model may think in silence for many minutes.
  readonly #agent = new Agent({ headersTimeout: 0, bodyTimeout: 0 });
  readonly #clients = new LRUCache<string, Client>({
    max: 64,
    memoMethod: (baseUrl): Client => new Client(baseUrl, this.#agent),
  });

  /** Resolves once the reader has had the whole reply. */
  async send({ endpoint, path, body, reader }: Exchange, signal: AbortSignal): Promise<void> {
    const headers = { authorization: endpoint.authorization };
    // The raw response, because the client's own stream hides `[DONE]` and ends quietly when it is cut.
    const response = await this.#clients
      .memo(endpoint.baseUrl)
      .post(path, { body, headers, query: endpoint.query, signal })
      .asResponse()
      .catch((error: unknown) => Promise.reject(new ProblemError(requestProblem(error))));
    try {
      const pieces: AsyncIterable<Uint8Array> | null = response.body;
      for await (const bytes of pieces ?? []) {
        reader.push(bytes);
        if (reader.done) break;
      }
    } catch (error) {
      if (error instanceof ProblemError) throw error;
      if (reader.finished) return;
      const what = 'was cut off before its reply was finished';
      throw new ProblemError({ kind: 'transient', what, detail: networkReason(error) });
    }
  }

  close(): Promise<void> {
    return this.#agent.destroy();
  }
}

function requestProblem(error: unknown): Problem {
  if (error instanceof APIConnectionError) {
    const detail = error instanceof APIConnectionTimeoutError ? TIMED_OUT : networkReason(error.cause);
    return { kind: 'transient', what: 'could not be reached', detail };
  }
  if (error instanceof StatusError) return classifyResponse(error.response, Date.now());
  return { kind: 'permanent', what: 'could not be called', detail: messageOf(error) };
}

function networkReason(error: unknown): string {
  const code = error instanceof Error && 'code' in error ? String(error.code) : '';
  return NETWORK_REASONS.get(code) ?? (messageOf(error) || code);
}
