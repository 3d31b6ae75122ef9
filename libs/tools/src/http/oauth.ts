// OAuth's client credentials grant (RFC 6749, section 4.4). Tokens live only in this process's memory.
import {
  asText,
  formatDuration,
  hashOf,
  jsonIn,
  resolveVariables,
  type Auth,
  type Environment,
} from '@belay/contracts';
import { LRUCache } from 'lru-cache';
import type { Dispatcher } from 'undici';
import { z } from 'zod';
import { describeError, UnstartedError, type Attempt } from '../attempt.ts';
import { isCredential, secretsInHeader } from '../secrets/discover.ts';
import type { Secrets } from '../secrets/secrets.ts';
import { readBody } from './body.ts';
import { exchange, type Exchange } from './exchange.ts';
import { encode } from './fields.ts';
import { basicLogin } from './headers.ts';
import { describeResponse, retryAfter } from './outcome.ts';
import { FORM_TYPE } from './placed.ts';
import { DEFAULT_HEADERS, type HttpRequest } from './request.ts';
import { fillUrl, parseTemplate } from './url.ts';

const MAX_LOGINS = 256;
/** Many calls wait for one request, so it has a time-out of its own. */
const REQUEST_MS = 20_000;
/** A token is renewed this long before it expires, or halfway through a shorter life. */
const MARGIN_MS = 60_000;

const issued = z.object({
  access_token: z.string().regex(/^[\x21-\x7e]+$/),
  // Some servers send it as text.
  expires_in: z.coerce.number().positive().catch(Infinity),
});

/** One client's token, shared by all its calls. */
export class Login {
  readonly #request: HttpRequest;
  readonly #dispatcher: Dispatcher;
  readonly #secrets: Secrets;
  #current: { readonly token: string; readonly renewAt: number } | undefined;
  #fetching: Promise<string> | undefined;

  constructor(request: HttpRequest, dispatcher: Dispatcher, secrets: Secrets) {
    this.#request = request;
    this.#dispatcher = dispatcher;
    this.#secrets = secrets;
  }

  /** Tells one login from another where settings are compared as JSON. */
  toJSON(): string {
    return hashOf(this.#request);
  }

  /** Throws an UnstartedError if none is to be had. */
  async token(): Promise<string> {
    const current = this.#current && Date.now() < this.#current.renewAt ? this.#current.token : undefined;
    const token =
      current ?? (await (this.#fetching ??= this.#fetch().finally(() => (this.#fetching = undefined))));
    this.#secrets.remember(token);
    return token;
  }

  /** Forgets a token that was refused. Calls that were refused together get one new token. */
  drop(token: string): void {
    if (this.#current?.token === token) this.#current = undefined;
  }

  async #fetch(): Promise<string> {
    const askedAt = Date.now();
    const sent = await this.#send();
    const refusal = `${this.#request.origin} gave no OAuth token`;
    if (sent.end !== 'answered') throw new UnstartedError(`${refusal}: ${describeError(sent.error)}`, true);
    const { response } = sent;
    if (response.status >= 300) {
      const transient = response.status >= 500 || response.status === 429 || response.status === 408;
      throw new UnstartedError(
        `${refusal}: ${await describeResponse(response)}`,
        transient,
        retryAfter(response),
      );
    }
    // The error does not quote this body, which may hold a token under another name.
    const { data } = issued.safeParse(jsonIn(asText((await readBody(response)).result)));
    if (!data) throw new UnstartedError(`${refusal}: its answer has no usable access_token.`, false);
    const lifeMs = data.expires_in * 1000;
    this.#current = { token: data.access_token, renewAt: askedAt + lifeMs - Math.min(MARGIN_MS, lifeMs / 2) };
    return data.access_token;
  }

  #send(): Promise<Exchange> {
    const hangUp = AbortSignal.timeout(REQUEST_MS);
    const error = new Error(`it did not answer within ${formatDuration(REQUEST_MS)}`);
    return new Promise((resolve, reject) => {
      // Hanging up does not end the wait for a socket that is still connecting.
      hangUp.addEventListener('abort', () => resolve({ end: 'lost', error }), { once: true });
      const begin = (): void => hangUp.throwIfAborted();
      exchange(this.#dispatcher, this.#request, { hangUp, begin }).then(resolve, reject);
    });
  }
}

/** An executor's logins: one for each token request, whichever tools make it. */
export class Logins {
  readonly #environment: Environment;
  readonly #logins: LRUCache<string, Login, HttpRequest>;

  constructor(environment: Environment, dispatcher: Dispatcher, secrets: Secrets) {
    this.#environment = environment;
    this.#logins = new LRUCache({
      max: MAX_LOGINS,
      memoMethod: (_key, _stale, { context }): Login => new Login(context, dispatcher, secrets),
    });
  }

  /** Throws a UserError where a variable is missing or gives no URL. */
  of({ oauth2 }: Auth, caller: Pick<Attempt, 'hide'>): Login {
    const request = tokenRequest(oauth2, caller, this.#environment);
    return this.#logins.memo(JSON.stringify(request), { context: request });
  }
}

function tokenRequest(
  { tokenUrl, clientId, clientSecret, scope = '', params = {}, clientAuth = 'header' }: Auth['oauth2'],
  caller: Pick<Attempt, 'hide'>,
  environment: Environment,
): HttpRequest {
  const fill = (text: string): string => resolveVariables(text, environment).trim();
  const template = parseTemplate(tokenUrl, environment);
  const [id, secret] = [fill(clientId), fill(clientSecret)];
  const more = Object.entries(params).map(([name, value]): [string, string] => [name, fill(value)]);
  const authorization = basicLogin(encode(id), encode(secret));
  caller.hide([secret, ...template.secrets, ...secretsInHeader('authorization', authorization)]);
  caller.hide(more.filter(([name, value]) => isCredential(name, value)).map(([, value]) => value));
  const form = new URLSearchParams({
    ...Object.fromEntries(more),
    grant_type: 'client_credentials',
    ...(fill(scope) !== '' && { scope: fill(scope) }),
    ...(clientAuth === 'body' && { client_id: id, client_secret: secret }),
  });
  return {
    method: 'POST',
    ...fillUrl(template, {}, []),
    headers: {
      ...DEFAULT_HEADERS,
      'content-type': FORM_TYPE,
      ...(clientAuth === 'header' && { authorization }),
    },
    body: form.toString(),
  };
}
