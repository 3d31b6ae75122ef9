// A loopback HTTP server that plays the outside system behind an HTTP tool.
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text as readText } from 'node:stream/consumers';

export interface ToolRequest {
  readonly method: string;
  /** As it was sent: still percent-encoded, without the query. */
  readonly path: string;
  /** A repeated key gives a list. */
  readonly query: Record<string, string | string[]>;
  readonly headers: IncomingHttpHeaders;
  /** Parsed if it is JSON, otherwise text; undefined if empty. */
  readonly body: unknown;
  /** The body as it was sent. */
  readonly text: string;
  /** Fires if the connection closes before the reply is complete. */
  readonly signal: AbortSignal;
}

/** Made by `json`, `text`, `bytes` or `drop`. Write your own for full control of the response. */
export type ToolReply = (response: ServerResponse) => void;
export type ToolHandler = (request: ToolRequest) => ToolReply | Promise<ToolReply>;
type Headers = Record<string, string>;

export interface ToolServer {
  /** Such as `http://127.0.0.1:40123`, with no slash at the end. */
  readonly url: string;
  /** Every request that arrived whole, in order, recorded before the handler sees it. */
  readonly requests: ToolRequest[];
  /** Drops open connections too. Rejects with the first error that the handler threw for a waiting caller. */
  close(): Promise<void>;
}

export function bytes(body: Uint8Array | string, status = 200, headers: Headers = {}): ToolReply {
  return (response) => response.writeHead(status, headers).end(body);
}

export function json(value: unknown, status = 200, headers: Headers = {}): ToolReply {
  return bytes(JSON.stringify(value), status, { 'content-type': 'application/json', ...headers });
}

export function text(body: string, status = 200, headers: Headers = {}): ToolReply {
  return bytes(body, status, { 'content-type': 'text/plain; charset=utf-8', ...headers });
}

/** Closes the connection without an answer. */
export function drop(): ToolReply {
  return (response) => response.destroy();
}

/** Never answers; the caller must hang up. */
export function hang(): ToolReply {
  return () => {};
}

function parseBody(body: string): unknown {
  try {
    return JSON.parse(body);
  } catch {
    return body === '' ? undefined : body;
  }
}

async function readRequest(incoming: IncomingMessage, signal: AbortSignal): Promise<ToolRequest> {
  const [path = '', ...rest] = (incoming.url ?? '').split('?');
  const search = new URLSearchParams(rest.join('?'));
  const query = Object.fromEntries(
    [...search].map(([key, value]) => [key, search.getAll(key).length > 1 ? search.getAll(key) : value]),
  );
  const sent = await readText(incoming);
  return {
    method: incoming.method ?? '',
    path,
    query,
    headers: incoming.headers,
    body: parseBody(sent),
    text: sent,
    signal,
  };
}

export async function startToolServer(handler: ToolHandler, host = '127.0.0.1'): Promise<ToolServer> {
  const requests: ToolRequest[] = [];
  const failures: unknown[] = [];

  async function serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const hangUp = new AbortController();
    response.on('close', () => {
      if (!response.writableFinished) hangUp.abort();
    });
    try {
      const request = await readRequest(incoming, hangUp.signal);
      requests.push(request);
      (await handler(request))(response);
    } catch (error) {
      if (incoming.complete && !hangUp.signal.aborted) failures.push(error);
      response.destroy();
    }
  }

  const server = createServer((incoming, response) => void serve(incoming, response));
  await once(server.listen({ host, port: 0, backlog: 4096 }), 'listening');
  return {
    url: `http://${host}:${(server.address() as AddressInfo).port}`,
    requests,
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
      if (failures.length > 0) throw failures[0];
    },
  };
}
