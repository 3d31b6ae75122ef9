// The makers' own clients, which address a request and give it the headers of their API's version.
import type { JsonObject, ModelConfig } from '@belay/contracts';
import { LONGEST_TIMER_MS } from './deadline.ts';
import type { Endpoint } from './settings.ts';

interface Outgoing {
  readonly url: string;
  readonly headers: Record<string, string>;
  readonly body: string;
}

type WriteRequest = (path: string, body: JsonObject) => Promise<Outgoing>;

interface Client {
  buildRequest(options: {
    method: 'post';
    path: string;
    body: JsonObject;
  }): Promise<{ url: string; req: { headers: Headers; body?: unknown } }>;
}

/** A client is slow to import, so only the one that an entry needs is loaded, at its first call. */
export async function openClient({ api, timeoutMs }: ModelConfig, endpoint: Endpoint): Promise<WriteRequest> {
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
  };
  if (api === 'anthropic') {
    const { BaseAnthropic } = await import('@anthropic-ai/sdk');
    return writerOf(withoutEnvironment(() => new BaseAnthropic({ ...options, openTelemetry: false })));
  }
  const { OpenAI } = await import('openai');
  return writerOf(withoutEnvironment(() => new OpenAI(options)));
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
 * The client writes a request, but does not send it. It would hide how a stream ended, round long integers and drop the
 * body of an unusual error, and a web stream for each reply costs more CPU than the rest of the call.
 */
function writerOf(client: Client): WriteRequest {
  return async (path, body) => {
    const { url, req } = await client.buildRequest({ method: 'post', path, body });
    return { url, headers: Object.fromEntries(req.headers), body: String(req.body) };
  };
}
