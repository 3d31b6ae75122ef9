// The test MCP server on loopback HTTP: on the newest revision, or on an older one with sessions.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer as createHttpServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { NodeStreamableHTTPServerTransport, toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler } from '@modelcontextprotocol/server';
import { onTestFinished } from 'vitest';
import { createServer, listed } from './mcp-server.mjs';

export async function startMcpServer(
  revision = 'newest',
  list = (_cursor) => ({ tools: [listed('search')] }),
  closeWith = onTestFinished,
) {
  const notes = [];
  const headers = [];
  const sessions = new Map();
  const create = () => createServer({ list, note: (entry) => notes.push(entry) });

  async function withSessions(request, response) {
    const id = request.headers['mcp-session-id'];
    if (id && !sessions.has(id)) return response.writeHead(404).end();
    if (id) return sessions.get(id).handleRequest(request, response);
    const transport = new NodeStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (made) => void sessions.set(made, transport),
      onsessionclosed: (ended) => void sessions.delete(ended),
    });
    await create().connect(transport);
    return transport.handleRequest(request, response);
  }

  const handle = revision === 'newest' ? toNodeHandler(createMcpHandler(create)) : withSessions;
  const overrides = [];
  const unfinished = new Set();
  const http = createHttpServer((request, response) => {
    headers.push(request.headers);
    unfinished.add(response.on('close', () => unfinished.delete(response)));
    if (overrides.length > 0) overrides.shift()(response);
    else void handle(request, response);
  });
  await once(http.listen(0, '127.0.0.1'), 'listening');
  const close = () => new Promise<void>((resolve) => http.close(() => resolve()).closeAllConnections());
  closeWith(close);
  return {
    url: `http://127.0.0.1:${(http.address() as AddressInfo).port}/mcp`,
    notes,
    headers,
    sessions,
    unfinished,
    /** Replies that take the place of the server's own, one for each of the next requests. */
    overrides,
    dropConnections: () => http.closeAllConnections(),
    close,
  };
}
