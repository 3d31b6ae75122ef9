// The makers' own clients, which address a request and give it the headers of their API's version.
import type { JsonObject, ModelConfig } from '@belay/contracts';
import { LONGEST_TIMER_MS } from './deadline.ts';
import type { Endpoint } from './settings.ts';

export interface Outgoing {
  readonly url: string;
  readonly headers: Record<string, string>;
  readonly body: string;
}

/** Makes the request, and reads all of its response. */
export type Deliver = (request: Outgoing) => Promise<void>;

/** Settles as `deliver` does. */
export type Post = (path: string, body: JsonObject, deliver: Deliver) => Promise<void>;

const DELIVER = Symbol('deliver');
/** It has no body, so every call can share it. */
const DELIVERED = new Response(null, { status: 204 });

interface Client {
  post(
    path: string,
    options: { body: JsonObject; fetchOptions: object },
  ): { asResponse(): Promise<Response> };
}

/** A client is slow to import, so only the one that an entry needs is loaded, at its first call. */
export async function openClient({ api, timeoutMs }: ModelConfig, endpoint: Endpoint): Promise<Post> {
  const options = {
    baseURL: endpoint.baseUrl,
    defaultQuery: endpoint.query,
    // Without a key, a client refuses to start or looks for one on the disk.
    apiKey: endpoint.apiKey || 'none',
    defaultHeaders: {
      'user-agent': 'belay',
      ...(endpoint.apiKey === '' && { authorization: null }),
      ...endpoint.headers,
    },
    maxRetries: 0,
    timeout: Math.min(timeoutMs, LONGEST_TIMER_MS),
    logLevel: 'off' as const,
    fetch: handOver,
  };
  if (api === 'anthropic') {
    const { BaseAnthropic } = await import('@anthropic-ai/sdk');
    return postBy(withoutEnvironment(() => new BaseAnthropic({ ...options, openTelemetry: false })));
  }
  const { OpenAI } = await import('openai');
  return postBy(withoutEnvironment(() => new OpenAI(options)));
}

/** The clients read keys, organisations and headers from variables, and no option turns all of that off. */
function withoutEnvironment<Made>(make: () => Made): Made {
  const { env } = process;
  process.env = {};
  try {
    return make();
  } finally {
    process.env = env;
  }
}

/**
 * Replies and failures go around the client. It would hide how a stream ended, round long integers and drop the body
 * of an unusual error, and a web stream for each reply costs more CPU than the rest of the call.
 */
function postBy(client: Client): Post {
  return (path, body, deliver) =>
    new Promise((resolve, reject) => {
      const fetchOptions = { [DELIVER]: (request: Outgoing) => deliver(request).then(resolve, reject) };
      client.post(path, { body, fetchOptions }).asResponse().catch(reject);
    });
}

async function handOver(
  url: string | URL | Request,
  { headers, body, [DELIVER]: deliver }: RequestInit & { [DELIVER]?: Deliver } = {},
): Promise<Response> {
  if (!deliver || typeof url !== 'string' || typeof body !== 'string' || !(headers instanceof Headers)) {
    throw new Error('the client made a request of its own');
  }
  await deliver({ url, headers: Object.fromEntries(headers), body });
  return DELIVERED;
}
