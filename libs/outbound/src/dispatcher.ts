// The way out for every HTTP request that Belay makes: by the environment's proxies, and with its authorities.
import { unescape } from 'node:querystring';
import type { Environment } from '@belay/contracts';
import {
  Agent,
  fetch,
  Pool,
  ProxyAgent,
  setGlobalDispatcher,
  type buildConnector,
  type Dispatcher,
} from 'undici';
import { proxyFor } from './proxies.ts';
import { trustOf } from './trust.ts';

interface DispatcherOptions extends Omit<Pool.Options, 'connect' | 'factory'> {
  readonly connect?: Partial<buildConnector.BuildOptions>;
}

export function createDispatcher(environment: Environment, options: DispatcherOptions = {}): Dispatcher {
  return new Agent({ factory: (origin) => routeTo(new URL(origin), environment, options) });
}

export type Fetch = typeof fetch;

export function createFetch(environment: Environment): Fetch {
  const dispatcher = createDispatcher(environment);
  return (url, init) => fetch(url, { ...init, dispatcher });
}

/** For requests that Belay does not make itself, such as a code tool's. */
export function routeGlobalFetch(environment: Environment): void {
  setGlobalDispatcher(createDispatcher(environment));
}

function routeTo(target: URL, environment: Environment, options: DispatcherOptions): Dispatcher {
  const proxy = proxyFor(target, environment);
  const isSecure = target.protocol === 'https:' || proxy?.protocol === 'https:';
  const connect = { ...options.connect, ...(isSecure && trustOf(environment)) };
  if (proxy === undefined) return new Pool(target.origin, { ...options, connect });
  const login = `${unescape(proxy.username)}:${unescape(proxy.password)}`;
  const headers: Record<string, string> =
    login === ':' ? {} : { 'proxy-authorization': `Basic ${Buffer.from(login).toString('base64')}` };
  if (!isSecure) return new ForwardingPool(proxy, target, headers, { ...options, connect });
  return new ProxyAgent({ ...options, uri: proxy.origin, headers, proxyTls: connect, requestTls: connect });
}

/**
 * Hands plain HTTP to a proxy, since most allow a tunnel only to port 443. Undici's own form of this reports a 407 as
 * a lost connection, which would leave the effect of a write unknown.
 */
class ForwardingPool extends Pool {
  readonly #origin: string;
  readonly #headers: Record<string, string>;

  constructor(proxy: URL, target: URL, headers: Record<string, string>, options: Pool.Options) {
    super(proxy.origin, options);
    this.#origin = target.origin;
    this.#headers = { host: target.host, ...headers };
  }

  override dispatch(request: Dispatcher.DispatchOptions, handler: Dispatcher.DispatchHandler): boolean {
    const headers = Array.isArray(request.headers)
      ? [...Object.entries(this.#headers).flat(), ...request.headers]
      : Object.assign({}, this.#headers, request.headers);
    return super.dispatch({ ...request, path: this.#origin + request.path, headers }, handler);
  }
}
