import { z } from 'zod';
import { codeOf, describeIssues, jsonIn, messageOf } from '@belay/contracts';
import { exactText } from '../exact-text.ts';
import { BelayError } from './belay-error.ts';

export interface HttpRequest {
  readonly method?: 'GET' | 'POST' | 'DELETE';
  /** Segments after `/api`, each of which is escaped. */
  readonly path: readonly string[];
  readonly query?: Readonly<Record<string, string | number | boolean | undefined>>;
  readonly body?: unknown;
  readonly headers?: Readonly<Record<string, string>>;
  readonly signal?: AbortSignal | undefined;
}

const problem = z.object({ title: z.string().optional(), detail: z.string().optional() });

const NETWORK_CAUSES: Readonly<Record<string, string>> = {
  ECONNREFUSED: 'the connection was refused',
  ECONNRESET: 'the connection was lost',
  UND_ERR_SOCKET: 'the connection was lost',
  UND_ERR_CONNECT_TIMEOUT: 'connecting timed out',
  ENOTFOUND: 'the host name is not known',
  EAI_AGAIN: 'the host name could not be looked up',
};

/** Requests to one gateway, with every failure turned into a `BelayError`. */
export class Http {
  readonly url: string;
  readonly #authorization: Readonly<Record<string, string>>;

  constructor(url: string, key: string | undefined) {
    this.url = baseUrl(url);
    // Left to fetch, the error would quote the key.
    if (key && !/^[\x20-\x7e]+$/.test(key)) throw new BelayError('The key holds characters that no key has.');
    this.#authorization = key ? { authorization: `Bearer ${key}` } : {};
  }

  /** Gives a successful response, with its body still to be read. */
  async open({ method = 'GET', path, query, body, headers, signal }: HttpRequest): Promise<Response> {
    const url = this.#locate(path, query);
    const content = body !== undefined && { 'content-type': 'application/json' };
    const init: RequestInit = {
      method,
      headers: { ...this.#authorization, ...content, ...headers },
      body: exactText(body),
      // Following one would turn a POST into a GET.
      redirect: 'manual',
      signal,
    };
    const response = await fetch(url, init).catch((error: unknown) => this.fail(error, signal));
    if (!response.ok) throw await this.#refusal(response);
    return response;
  }

  async json<Reply>(schema: z.ZodType<Reply>, request: HttpRequest): Promise<Reply> {
    const response = await this.open(request);
    const text = await response.text().catch((error: unknown) => this.fail(error, request.signal));
    return this.parse(schema, text, response.status);
  }

  async bytes(request: HttpRequest): Promise<Uint8Array> {
    const response = await this.open(request);
    return new Uint8Array(
      await response.arrayBuffer().catch((error: unknown) => this.fail(error, request.signal)),
    );
  }

  async *stream(request: HttpRequest): AsyncGenerator<Uint8Array> {
    const { body } = await this.open(request);
    try {
      if (body) yield* body;
    } catch (error) {
      this.fail(error, request.signal);
    }
  }

  parse<Reply>(schema: z.ZodType<Reply>, text: string, status: number): Reply {
    const value = jsonIn(text);
    const parsed = schema.safeParse(value);
    if (parsed.success) return parsed.data;
    const cause = value === undefined ? 'it is not JSON' : describeIssues(parsed.error);
    throw new BelayError(`The answer from ${this.url} is not one that Belay gives: ${cause}.`, { status });
  }

  /** Throws what a failure of the network means. The caller's own abort comes back as its reason. */
  fail(error: unknown, signal: AbortSignal | undefined): never {
    signal?.throwIfAborted();
    if (error instanceof BelayError) throw error;
    throw new BelayError(`Belay cannot be reached at ${this.url}: ${networkCause(error)}.`, { cause: error });
  }

  #locate(path: readonly string[], query: HttpRequest['query'] = {}): URL {
    // No escaping keeps these in their place, and they would name another route.
    const stray = path.find((segment) => /^\.{0,2}$/.test(segment));
    if (stray !== undefined) throw new BelayError(`Nothing has the id "${stray}".`, { status: 404 });
    const segments = path.map((segment) => encodeURIComponent(segment.toWellFormed()));
    const url = new URL(`${this.url}/api/${segments.join('/')}`);
    for (const [name, value] of Object.entries(query)) {
      if (value !== undefined) url.searchParams.set(name, String(value));
    }
    return url;
  }

  async #refusal(response: Response): Promise<BelayError> {
    const { status } = response;
    const said = problem.safeParse(jsonIn(await response.text().catch(() => ''))).data;
    const fallback = `The server at ${this.url} answered with status ${status}.`;
    return new BelayError(said?.detail || said?.title || fallback, { status });
  }
}

function baseUrl(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
    throw new BelayError('The URL of Belay must look like http://127.0.0.1:7400, with no user or password.');
  }
  return url.origin + url.pathname.replace(/\/+$/, '');
}

function networkCause(error: unknown): string {
  const cause = error instanceof Error && error.cause !== undefined ? error.cause : error;
  const code = codeOf(cause);
  return NETWORK_CAUSES[code] ?? (messageOf(cause).split('\n', 1)[0] || code);
}
