// The SDK's transport, made to say whether a request was written and when its answer can no longer come.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Environment } from '@belay/contracts';
import {
  isJSONRPCNotification,
  isJSONRPCRequest,
  ProtocolErrorCode,
  StreamableHTTPClientTransport,
  type FetchLike,
  type JSONRPCMessage,
  type JSONRPCRequest,
} from '@modelcontextprotocol/client';
import { fetch, type Dispatcher } from 'undici';
import { describeError } from '../attempt.ts';
import { bareNumbers } from '../bare-numbers.ts';
import { createToolDispatcher } from '../http/exchange.ts';
import type { Login } from '../http/oauth.ts';
import type { HttpAddress } from './address.ts';
import { exactResponse } from './exact-response.ts';
import { UndeliveredError } from './undelivered.ts';

const FAREWELL_MS = 1000;
const CUT_OFF = { code: ProtocolErrorCode.InternalError, message: 'the response ended without an answer' };

type SendOptions = Parameters<StreamableHTTPClientTransport['send']>[1];

function fetchOver(dispatcher: Dispatcher): FetchLike {
  return async (url, { method, body, signal, redirect, ...init } = {}) => {
    const headers = new Headers(init.headers);
    // Declines the stream of a server's own news, which would hold a socket for nothing.
    if (method === 'GET' && !headers.has('last-event-id')) return new Response(null, { status: 405 });
    let written = false;
    const watched = dispatcher.compose((dispatch) => (options, handler) => {
      const start = handler.onRequestStart?.bind(handler);
      handler.onRequestStart = (controller, context): void => {
        written = true;
        start?.(controller, context);
      };
      return dispatch(options, handler);
    });
    try {
      const response = await fetch(url, {
        method,
        // A schema may have an argument copied into a header.
        headers: [...headers].map(([name, value]): [string, string] => [name, bareNumbers(value)]),
        body: typeof body === 'string' ? bareNumbers(body) : undefined,
        signal,
        redirect,
        dispatcher: watched,
      });
      return exactResponse(response);
    } catch (error) {
      throw written ? error : new UndeliveredError(describeError(error));
    }
  };
}

/** A 401 is sure to have had no effect, so the message goes once more with a new token. */
function loggedIn(send: FetchLike, login: Login | undefined): FetchLike {
  if (!login) return send;
  return async (url, init) => {
    const attempt = async (): Promise<Response> => {
      const token = await login.token().catch((error: unknown) => {
        throw new UndeliveredError(describeError(error));
      });
      const headers = new Headers(init?.headers);
      headers.set('authorization', `Bearer ${token}`);
      const response = await send(url, { ...init, headers });
      if (response.status === 401) login.drop(token);
      return response;
    };
    const first = await attempt();
    if (first.status !== 401) return first;
    await first.body?.cancel().catch(() => {});
    return attempt();
  };
}

export class HttpTransport extends StreamableHTTPClientTransport {
  /** With no lasting connection, there is none to lose. */
  readonly loss = undefined;
  readonly #dispatcher: Dispatcher;
  /** By request id, until it is answered or cancelled. */
  readonly #open = new Map<unknown, AbortController>();
  #closing: Promise<void> | undefined;

  constructor({ url, headers, login }: HttpAddress, environment: Environment) {
    const dispatcher = createToolDispatcher(environment);
    super(new URL(url), { requestInit: { headers }, fetch: loggedIn(fetchOver(dispatcher), login) });
    this.#dispatcher = dispatcher;
    // The client keeps this handler, and adds its own.
    // oxlint-disable-next-line unicorn/prefer-add-event-listener -- a transport is no EventTarget
    this.onmessage = (message): void => {
      if (!('method' in message)) this.#open.delete(message.id);
    };
  }

  override async send(message: JSONRPCMessage | JSONRPCMessage[], options?: SendOptions): Promise<void> {
    if (isJSONRPCRequest(message)) return this.#request(message, options);
    try {
      await super.send(message, options);
    } finally {
      if (isJSONRPCNotification(message) && message.method === 'notifications/cancelled') {
        // A server does not answer a cancelled request, so its socket would stay open.
        this.#open.get(message.params?.requestId)?.abort();
        this.#open.delete(message.params?.requestId);
      }
    }
  }

  override close(): Promise<void> {
    return (this.#closing ??= this.#close());
  }

  async #request(request: JSONRPCRequest, options: SendOptions): Promise<void> {
    const { id } = request;
    const controller = new AbortController();
    // On the newest revision the client gives a signal, and hangs up by itself.
    if (!options?.requestSignal) this.#open.set(id, controller);
    try {
      await super.send(request, {
        ...options,
        requestSignal: options?.requestSignal ?? controller.signal,
        // The client ignores this for a request that was answered.
        onRequestStreamEnd: () => this.onmessage?.({ jsonrpc: '2.0', id, error: CUT_OFF }),
      });
    } catch (error) {
      this.#open.delete(id);
      throw error;
    }
  }

  async #close(): Promise<void> {
    const farewell = this.terminateSession().catch(() => {});
    await Promise.race([farewell, sleep(FAREWELL_MS, undefined, { ref: false })]);
    await super.close();
    await this.#dispatcher.destroy();
  }
}
