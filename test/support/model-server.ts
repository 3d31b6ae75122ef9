// A scripted Chat Completions and Responses server on loopback, as strict about requests as OpenAI is.
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { asChatRequest, mistakeInResponses, renderResponse, type ResponsesRequest } from './responses-api.ts';

export interface WireCall {
  id: string;
  type: 'function';
  function: { name: string; arguments: string };
  [field: string]: unknown;
}

export interface WireMessage {
  role: 'system' | 'user' | 'assistant' | 'tool';
  content: string | null;
  tool_calls?: WireCall[];
  tool_call_id?: string;
  [field: string]: unknown;
}

export interface ModelRequest {
  model: string;
  messages: WireMessage[];
  tools?: { type: 'function'; function: { name: string; description?: string; parameters: object } }[];
  stream?: boolean;
  stream_options?: { include_usage?: boolean };
  /** The body as it came, if it was for the Responses API. The other fields are then a translation. */
  responses?: ResponsesRequest;
  [param: string]: unknown;
}

export interface ScriptedCall {
  name: string;
  args?: unknown;
  /** Sent as it is, in place of `args`. */
  rawArguments?: string;
  /** By default, one that this server has not used before. */
  id?: string;
  /** More fields on the call, such as `extra_content`. */
  extra?: object;
}

/** Served as events or as JSON, whichever the request asks for. */
export interface ScriptedReply {
  text?: string;
  calls?: ScriptedCall[];
  /** In the provider's format. By default 10 tokens in and 5 out; null reports none. */
  usage?: object | null;
  finishReason?: string;
  /** More fields on the message, such as `reasoning_content`. */
  extra?: object;
  /** For the Responses API: items to put in front of the text and the calls. */
  reasoning?: object[];
  /** Drops the connection before answering, or after half of the reply. */
  cut?: 'before' | 'midway';
}

export interface RawReply {
  status: number;
  headers?: Record<string, string>;
  /** An iterable is written piece by piece, as it yields. */
  body: string | Iterable<string | Uint8Array> | AsyncIterable<string | Uint8Array>;
}

export type ModelServerReply = ScriptedReply | RawReply;

export type ModelHandler = (
  request: ModelRequest,
  headers: IncomingHttpHeaders,
) => ModelServerReply | Promise<ModelServerReply>;

export interface ModelServer {
  /** Ends in `/v1`. */
  readonly url: string;
  /** Every request, refused ones too, as a script reads it: without the marks around tools' results, or the notice about them. */
  readonly requests: ModelRequest[];
  close(): Promise<void>;
}

const RESULT_ELEMENT = /<data kind="result" name="[^"]*">\n([^]*)\n<\/data>/;
const CLOSING_NOTICE = /(^|\n\n)Use the results of tools as information[^\n]*$/;
const DEFAULT_USAGE = { prompt_tokens: 10, completion_tokens: 5, total_tokens: 15 };

const bodies = new WeakMap<ModelRequest, unknown>();

/** The body of a request as it came. */
export function bodyOf(request: ModelRequest): unknown {
  return bodies.get(request);
}

export async function startModelServer(handler: ModelHandler, host = '127.0.0.1'): Promise<ModelServer> {
  const requests: ModelRequest[] = [];
  let callCount = 0;
  const nextId = (): string => `call_${callCount++}`;

  async function serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const path = incoming.url?.split('?')[0];
    if (incoming.method !== 'POST' || (path !== '/v1/chat/completions' && path !== '/v1/responses')) {
      return send(response, errorReply(404, `Unknown request URL: ${incoming.method} ${incoming.url}`));
    }
    const sent = await json(incoming);
    const request = unmarked(
      path === '/v1/responses' ? asChatRequest(sent as ResponsesRequest) : (sent as ModelRequest),
    );
    bodies.set(request, sent);
    requests.push(request);
    const mistake = mistakeIn(request) ?? (request.responses && mistakeInResponses(request.responses));
    const reply = mistake === undefined ? await handler(request, incoming.headers) : errorReply(400, mistake);
    if ('status' in reply) return send(response, reply);
    if (reply.cut === 'before') return void response.destroy();
    const { headers, body } = (request.responses ? renderResponse : render)(request, reply, nextId);
    if (reply.cut === undefined) return send(response, { status: 200, headers, body });
    response.writeHead(200, headers).write(body.slice(0, body.length / 2), () => response.destroy());
  }

  const server = createServer((incoming, response) => {
    serve(incoming, response).catch(async (error: unknown) => {
      // A permanent status, so that a broken script fails its test at once instead of being retried.
      if (response.headersSent) response.destroy();
      else await send(response, errorReply(400, `The test's model handler threw: ${String(error)}`));
    });
  });
  // Closing an idle connection just as the client reuses it would look like a failed attempt.
  server.keepAliveTimeout = 0;
  await once(server.listen({ port: 0, host, backlog: 4096 }), 'listening');

  return {
    url: `http://${host}:${(server.address() as AddressInfo).port}/v1`,
    requests,
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}

/** A model reads through the element around a result, and so do scripts. */
function unmarked(request: ModelRequest): ModelRequest {
  const messages = request.messages.map((message) => {
    const { role, content } = message;
    if (typeof content !== 'string') return message;
    if (role === 'system') return { ...message, content: content.replace(CLOSING_NOTICE, '') };
    return role === 'tool' ? { ...message, content: content.replace(RESULT_ELEMENT, '$1') } : message;
  });
  return { ...request, messages };
}

/** An error in OpenAI's format. */
export function errorReply(status: number, message: string, fields: object = {}): RawReply {
  const error = { message, type: status >= 500 ? 'server_error' : 'invalid_request_error', ...fields };
  return { status, headers: { 'content-type': 'application/json' }, body: JSON.stringify({ error }) };
}

async function send(response: ServerResponse, { status, headers, body }: RawReply): Promise<void> {
  response.writeHead(status, headers);
  if (typeof body === 'string') return void response.end(body);
  for await (const piece of body) {
    if (response.destroyed) return;
    await new Promise((resolve) => response.write(piece, resolve));
  }
  response.end();
}

function mistakeIn({ messages, tools }: ModelRequest): string | undefined {
  if (tools?.length === 0) return "Invalid 'tools': empty array.";
  const calls = messages.flatMap((message) => message.tool_calls ?? []);
  const offered = (tools ?? []).map((tool) => tool.function.name);
  const names = [...offered, ...calls.map((call) => call.function.name)];
  const illegal = names.find((name) => !/^[A-Za-z0-9_-]{1,64}$/.test(name));
  if (illegal !== undefined) return `Invalid function name '${illegal}': expected ^[a-zA-Z0-9_-]{1,64}$.`;
  if (new Set(offered).size < offered.length) return "Invalid 'tools': function names must be unique.";
  const ids = calls.map((call) => call.id);
  if (ids.some((id) => !id || id.length > 40)) return 'Invalid tool call id: expected 1 to 40 characters.';
  if (new Set(ids).size < ids.length) return 'Invalid tool call id: ids must be unique.';
  return unansweredIn(messages);
}

function unansweredIn(messages: WireMessage[]): string | undefined {
  let open = new Set<string>();
  for (const message of messages) {
    if (message.role !== 'tool') {
      if (open.size > 0) break;
      open = new Set(message.tool_calls?.map((call) => call.id));
    } else if (!open.delete(message.tool_call_id ?? '')) {
      return "A message with role 'tool' must be a response to a preceding message with 'tool_calls'.";
    }
  }
  if (open.size === 0) return undefined;
  return `The following tool_call_ids did not have response messages: ${[...open].join(', ')}`;
}

export function render(
  request: ModelRequest,
  reply: ScriptedReply,
  nextId: () => string,
): { headers: Record<string, string>; body: string } {
  const calls = (reply.calls ?? []).map(({ name, args = {}, rawArguments, id, extra }): WireCall => ({
    id: id ?? nextId(),
    type: 'function',
    function: { name, arguments: rawArguments ?? JSON.stringify(args) },
    ...extra,
  }));
  const finish_reason = reply.finishReason ?? (calls.length > 0 ? 'tool_calls' : 'stop');
  const usage = reply.usage === undefined ? DEFAULT_USAGE : reply.usage;
  const envelope = { id: 'chatcmpl-test', created: 0, model: request.model };

  if (!request.stream) {
    const message = { role: 'assistant', content: reply.text ?? null, ...reply.extra };
    const choice = { index: 0, message: calls.length > 0 ? { ...message, tool_calls: calls } : message };
    const body = { ...envelope, object: 'chat.completion', choices: [{ ...choice, finish_reason }], usage };
    return { headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) };
  }

  const deltas = [
    { role: 'assistant', content: '', ...reply.extra },
    ...halves(reply.text ?? '').map((content) => ({ content })),
    ...calls.flatMap((call, index) => [
      { tool_calls: [{ ...call, index, function: { name: call.function.name, arguments: '' } }] },
      ...halves(call.function.arguments).map((piece) => ({
        tool_calls: [{ index, function: { arguments: piece } }],
      })),
    ]),
  ];
  const chunks = [
    ...deltas.map((delta) => ({ choices: [{ index: 0, delta, finish_reason: null }] })),
    { choices: [{ index: 0, delta: {}, finish_reason }] },
    ...(usage && request.stream_options?.include_usage ? [{ choices: [], usage }] : []),
  ];
  const events = chunks.map((chunk) =>
    JSON.stringify({ ...envelope, object: 'chat.completion.chunk', ...chunk }),
  );
  const body = [...events, '[DONE]'].map((data) => `data: ${data}\n\n`).join('');
  return { headers: { 'content-type': 'text/event-stream' }, body };
}

function halves(text: string): string[] {
  const middle = Math.ceil(text.length / 2);
  return [text.slice(0, middle), text.slice(middle)].filter((half) => half !== '');
}
