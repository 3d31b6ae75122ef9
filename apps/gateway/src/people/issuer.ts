// The OpenID Connect issuer: what it says about itself, its keys, and the code flow.
import { messageOf, type Clock } from '@belay/contracts';
import { sleep } from '@belay/service';
import {
  createRemoteJWKSet,
  customFetch,
  errors,
  jwtVerify,
  type JWTPayload,
  type JWTVerifyGetKey,
} from 'jose';
import * as oidc from 'openid-client';
import { Problem } from '../http/problem.ts';
import type { OidcClient, OidcOptions } from '../options.ts';

const TIMEOUT_SECONDS = 5;
/** Anyone can make Belay ask the issuer, by beginning a sign-in or by naming an unknown key, so the requests are spaced. */
const PAUSE_MS = 250;
const KEYS_TRUSTED_MS = 5 * 60_000;
const CLOCK_TOLERANCE_SECONDS = 30;
const ALGORITHMS = [
  ...['RS', 'PS', 'ES'].flatMap((kind) => [256, 384, 512].map((bits) => kind + bits)),
  'EdDSA',
  'Ed25519',
];

export type Claims = JWTPayload & { readonly iss: string; readonly sub: string; readonly exp: number };

/** What ties the issuer's answer to the browser that asked. */
export interface Challenge {
  readonly state: string;
  readonly nonce: string;
  readonly verifier: string;
  readonly redirectUri: string;
}

export class Issuer {
  readonly #options: OidcOptions;
  readonly #clock: Clock;
  #known: oidc.ServerMetadata | undefined;
  #discovery: Promise<oidc.ServerMetadata> | undefined;
  #keys: { readonly uri: string; readonly find: JWTVerifyGetKey } | undefined;
  #nextTurnAt = -Infinity;

  constructor(options: OidcOptions, clock: Clock) {
    this.#options = options;
    this.#clock = clock;
  }

  /** Asks the issuer now. Callers that come meanwhile share the request. */
  discover(): Promise<oidc.ServerMetadata> {
    return (this.#discovery ??= this.#readMetadata().finally(() => (this.#discovery = undefined)));
  }

  /** Throws a 401 for a token that is not good, and a 503 if the issuer's keys cannot be had. */
  async verify(token: string, audience: string): Promise<Claims> {
    const metadata = this.#known ?? (await this.discover());
    const { issuer } = metadata;
    const checks = {
      issuer,
      audience,
      algorithms: ALGORITHMS,
      clockTolerance: CLOCK_TOLERANCE_SECONDS,
      currentDate: new Date(this.#clock.now()),
    };
    const { payload } = await jwtVerify(token, this.#keysOf(metadata), checks).catch((error: unknown) => {
      throw error instanceof Problem
        ? error
        : new Problem(401, `The token ${flawOf(error, issuer, audience)}.`);
    });
    const { sub, exp } = payload;
    if (typeof sub !== 'string' || sub === '' || exp === undefined)
      throw new Problem(401, 'The token lacks a subject or an expiry.');
    return { ...payload, iss: issuer, sub, exp };
  }

  /** With `anew`, the issuer asks who is there even if it remembers someone. */
  async begin(
    client: OidcClient,
    redirectUri: string,
    anew: boolean,
  ): Promise<{ url: string; challenge: Challenge }> {
    // Not from memory, so that an outage is explained here and the browser is not sent to a dead address.
    const metadata = await this.discover();
    const [state, nonce, verifier] = [oidc.randomState(), oidc.randomNonce(), oidc.randomPKCECodeVerifier()];
    const offered = metadata.scopes_supported ?? ['profile', 'email'];
    const wanted = ['profile', 'email', this.#options.rolesClaim].filter((scope) => offered.includes(scope));
    const url = oidc.buildAuthorizationUrl(this.#configure(metadata, client), {
      redirect_uri: redirectUri,
      scope: [...new Set(['openid', ...(client.scopes ?? wanted)])].join(' '),
      state,
      nonce,
      code_challenge: await oidc.calculatePKCECodeChallenge(verifier),
      code_challenge_method: 'S256',
      ...(anew && { prompt: 'login' }),
    });
    return { url: url.href, challenge: { state, nonce, verifier, redirectUri } };
  }

  /** Exchanges the code in `query`. Some issuers keep claims out of the ID token, so those that `suffice` rejects are added to. */
  async finish(
    client: OidcClient,
    query: string,
    challenge: Challenge,
    suffice: (claims: Claims) => boolean,
  ): Promise<Claims> {
    const metadata = this.#known ?? (await this.discover());
    const configuration = this.#configure(metadata, client);
    const { state, nonce, verifier, redirectUri } = challenge;
    const answer = Object.assign(new URL(redirectUri), { search: query });
    const checks = { expectedState: state, expectedNonce: nonce, pkceCodeVerifier: verifier };
    const tokens = await oidc.authorizationCodeGrant(configuration, answer, checks).catch(refuseSignIn);
    const claims = await this.verify(tokens.id_token ?? '', client.id);
    if (suffice(claims) || metadata.userinfo_endpoint === undefined) return claims;
    const more = await oidc.fetchUserInfo(configuration, tokens.access_token, claims.sub).catch(refuseSignIn);
    return { ...more, ...claims };
  }

  async #readMetadata(): Promise<oidc.ServerMetadata> {
    await this.#turn();
    const url = new URL(this.#options.issuer);
    const options = {
      [oidc.customFetch]: this.#fetch,
      timeout: TIMEOUT_SECONDS,
      execute: url.protocol === 'http:' ? [oidc.allowInsecureRequests] : [],
    };
    const found = await oidc
      .discovery(url, 'belay', undefined, undefined, options)
      .catch((error: unknown) => {
        throw this.#outage(error);
      });
    return (this.#known = found.serverMetadata());
  }

  #configure(metadata: oidc.ServerMetadata, { id, secret }: OidcClient): oidc.Configuration {
    const takesBasic =
      metadata.token_endpoint_auth_methods_supported?.includes('client_secret_basic') ?? true;
    const login = takesBasic ? oidc.ClientSecretBasic(secret) : oidc.ClientSecretPost(secret);
    const configuration = new oidc.Configuration(metadata, id, undefined, login);
    configuration[oidc.customFetch] = this.#fetch;
    configuration.timeout = TIMEOUT_SECONDS;
    if (metadata.issuer.startsWith('http:')) oidc.allowInsecureRequests(configuration);
    return configuration;
  }

  /** A token that names an unknown key always has the keys read again, so a rotation refuses nobody. */
  #keysOf({ jwks_uri: uri = '' }: oidc.ServerMetadata): JWTVerifyGetKey {
    if (this.#keys?.uri === uri) return this.#keys.find;
    if (!URL.canParse(uri)) throw this.#outage(new Error('it names no address for its keys'));
    const remote = createRemoteJWKSet(new URL(uri), {
      cooldownDuration: 0,
      cacheMaxAge: KEYS_TRUSTED_MS,
      timeoutDuration: TIMEOUT_SECONDS * 1000,
      [customFetch]: (url, init) => this.#turn().then(() => this.#fetch(url, init)),
    });
    const find: JWTVerifyGetKey = (header, token) =>
      remote(header, token).catch((error: unknown) => {
        const isTokensFault =
          error instanceof errors.JWKSNoMatchingKey || error instanceof errors.JWKSMultipleMatchingKeys;
        throw isTokensFault ? error : this.#outage(error);
      });
    this.#keys = { uri, find };
    return find;
  }

  async #turn(): Promise<void> {
    const waitMs = Math.max(0, this.#nextTurnAt - this.#clock.elapsed());
    this.#nextTurnAt = this.#clock.elapsed() + waitMs + PAUSE_MS;
    if (waitMs > 0) await sleep(this.#clock, waitMs);
  }

  readonly #fetch = async (url: string, init: object): Promise<Response> => {
    const response = await this.#options.fetch(url, init).catch((error: unknown) => {
      throw this.#outage(error);
    });
    if (response.status < 500 && response.status !== 429) return response;
    await response.body?.cancel();
    throw this.#outage(new Error(`it answered with the status ${response.status}`));
  };

  #outage(error: unknown): Problem {
    const cause = error instanceof Error && error.cause instanceof Error ? error.cause : error;
    const why = messageOf(cause).replace(/\.$/, '');
    return (
      problemIn(error) ??
      new Problem(
        503,
        `The sign-in service at ${this.#options.issuer} is unavailable, so nobody can be checked: ${why}.`,
      )
    );
  }
}

/** The client library wraps what its `fetch` throws. */
function problemIn(error: unknown): Problem | undefined {
  return [error, error instanceof Error && error.cause].find((it) => it instanceof Problem);
}

function refuseSignIn(error: unknown): never {
  const answered =
    error instanceof oidc.AuthorizationResponseError || error instanceof oidc.ResponseBodyError;
  const challenged =
    error instanceof oidc.WWWAuthenticateChallengeError ? error.cause[0]?.parameters : undefined;
  const said = answered ? error : challenged;
  const why = said?.error
    ? [said.error, said.error_description].filter(Boolean).join(', ')
    : messageOf(error);
  throw problemIn(error) ?? new Problem(401, `The sign-in did not succeed: ${why}.`);
}

function flawOf(error: unknown, issuer: string, audience: string): string {
  if (error instanceof errors.JWTExpired) return 'has expired';
  if (!(error instanceof errors.JWTClaimValidationFailed)) return `is not signed by ${issuer}`;
  if (error.claim === 'aud') return `is not for the audience ${audience}`;
  return error.claim === 'iss' ? `is not from the issuer ${issuer}` : `is not valid: ${error.message}`;
}
