import { account, isLoopback, LIMITS, type Actor } from '@belay/contracts';
import { identityOf } from '@belay/core';
import type { AskOptions, LedgerClient, Platform } from '@belay/service';
import { z } from 'zod';
import type { Principal } from '../auth/access.ts';
import { RateLimit } from '../auth/rate-limit.ts';
import { Problem } from '../http/problem.ts';
import type { GatewayOptions, OidcClient, OidcOptions } from '../options.ts';
import { nameIn, namesPersonAndRoles, rolesIn } from './claims.ts';
import { SealedCookies } from './cookies.ts';
import { Issuer, type Claims } from './issuer.ts';
import { CALLBACK_PATH } from './oidc.routes.ts';
import { requireSameOrigin, type Request } from './same-origin.ts';

const SESSION_COOKIE = 'belay_session';
const SIGN_IN_WITHIN_MS = 10 * 60_000;

/** What the issuer has vouched for. A cookie's has a `signInId`, by which it can be ended early. */
const vouched = z.object({
  name: z.string(),
  person: account,
  roles: z.array(z.string()),
  expiresAt: z.number(),
  signInId: z.string().optional(),
});
type Vouched = z.infer<typeof vouched>;

const attempt = z.object({
  state: z.string(),
  nonce: z.string(),
  verifier: z.string(),
  redirectUri: z.string(),
  returnTo: z.string(),
});

/** Each attempt has a cookie of its own, so that two tabs can sign in at once. */
const attemptCookie = (state: string): string => `belay_sign_in_${state.slice(0, 12)}`;

/** People whom the issuer vouches for: by a token on the API, or by a cookie in the console. */
export class People {
  readonly #oidc: OidcOptions;
  readonly #publicUrl: string | undefined;
  readonly #platform: Platform;
  readonly #ledger: LedgerClient;
  readonly #issuer: Issuer;
  readonly #cookies: SealedCookies;
  readonly #rateLimit: RateLimit;

  constructor(oidc: OidcOptions, options: GatewayOptions, platform: Platform, ledger: LedgerClient) {
    const { adminKey, publicUrl, requestsPerSecond = LIMITS.requestsPerSecond } = options;
    this.#oidc = oidc;
    this.#publicUrl = publicUrl;
    this.#platform = platform;
    this.#ledger = ledger;
    this.#issuer = new Issuer(oidc, platform.clock);
    // With the admin key in it, only someone who may already do everything could forge a cookie.
    const secret = JSON.stringify([adminKey, oidc.issuer, oidc.client?.id, oidc.client?.secret]);
    this.#cookies = new SealedCookies(secret, publicUrl?.startsWith('https:') ?? false, platform.clock);
    this.#rateLimit = new RateLimit(requestsPerSecond, platform.clock);
  }

  async byToken(token: string): Promise<Principal> {
    const { audience } = this.#oidc;
    if (audience === undefined)
      throw new Problem(401, 'The API takes no JWTs, since BELAY_OIDC_AUDIENCE is not set.');
    const claims = await this.#issuer.verify(token, audience);
    return this.#admit({ ...this.#read(claims), expiresAt: claims.exp * 1000 });
  }

  /** Undefined if the request has no such cookie. */
  async byCookie(request: Request): Promise<Principal | undefined> {
    if (!this.#cookies.valueOf(request.headers, SESSION_COOKIE)) return undefined;
    requireSameOrigin(request, this.#publicUrl);
    const session = await this.#cookies.open(request.headers, SESSION_COOKIE, vouched);
    if (session === undefined) throw ended();
    return this.#admit(session);
  }

  async begin(
    request: Request,
    returnTo: string,
    anew: boolean,
  ): Promise<{ url: string; cookies: string[] }> {
    requireSameOrigin(request, this.#publicUrl);
    const { url, challenge } = await this.#issuer.begin(
      this.#client(),
      this.#originOf(request) + CALLBACK_PATH,
      anew,
    );
    const cookie = await this.#cookies.seal(
      attemptCookie(challenge.state),
      { ...challenge, returnTo },
      SIGN_IN_WITHIN_MS,
    );
    return { url, cookies: [cookie] };
  }

  async finish(request: Request, query: string): Promise<{ returnTo: string; cookies: string[] }> {
    requireSameOrigin(request, this.#publicUrl);
    const client = this.#client();
    const begunAs = attemptCookie(new URLSearchParams(query).get('state') ?? '');
    const begun = await this.#cookies.open(request.headers, begunAs, attempt);
    if (begun === undefined)
      throw new Problem(
        401,
        'This sign-in has been used, took too long, or began in another browser. Sign in again.',
      );
    const claims = await this.#issuer.finish(client, query, begun, (it) =>
      namesPersonAndRoles(it, this.#oidc.rolesClaim),
    );
    const { clock, uniqueId } = this.#platform;
    const session = {
      ...this.#read(claims),
      expiresAt: clock.now() + client.sessionMs,
      signInId: uniqueId(),
    };
    // A person can be in hundreds of groups, so the cookie keeps only those that are roles.
    const roles = (await this.#admit(session)).actor.roles?.map(({ name }) => name);
    const cookie = await this.#cookies.seal(SESSION_COOKIE, { ...session, roles }, client.sessionMs);
    return { returnTo: begun.returnTo, cookies: [cookie, this.#cookies.clear(begunAs)] };
  }

  /** The ledger is told, so that a copy of the cookie opens nothing at any gateway. */
  async signOut(request: Request): Promise<{ cookies: string[] }> {
    requireSameOrigin(request, this.#publicUrl);
    const session = await this.#cookies.open(request.headers, SESSION_COOKIE, vouched);
    if (session?.signInId !== undefined) {
      const { signInId, name, expiresAt } = session;
      await this.#ledger.ask('sign_out', {
        signInId,
        expiresAt: new Date(expiresAt).toISOString(),
        actor: { name },
      });
    }
    return { cookies: [this.#cookies.clear(SESSION_COOKIE)] };
  }

  #read(claims: Claims): Omit<Vouched, 'expiresAt'> {
    const person = { issuer: claims.iss, subject: claims.sub };
    return { name: nameIn(claims), person, roles: rolesIn(claims, this.#oidc.rolesClaim) };
  }

  #admit(who: Vouched): Promise<Principal> {
    this.#rateLimit.admit(identityOf({ name: who.name, person: who.person }));
    return this.#principalOf(who);
  }

  /** The ledger is asked each time, so a change of `roles` or a sign-out holds from the next request on. */
  async #principalOf(who: Vouched, options?: AskOptions): Promise<Principal> {
    const { name, person, signInId, expiresAt } = who;
    if (expiresAt <= this.#platform.clock.now())
      throw signInId ? ended() : new Problem(401, 'The token has expired.');
    const roles = await this.#ledger.ask('authenticate_person', { roles: who.roles, signInId }, options);
    if (roles === null) throw ended();
    if (roles.length === 0) {
      const cause = `the claim ${JSON.stringify(this.#oidc.rolesClaim)} names none of the roles in belay.yaml`;
      throw new Problem(403, `${name} has no role in Belay: ${cause}. Ask an administrator for one.`);
    }
    const actor: Actor = { name, person, roles };
    return { actor, permits: roles, refresh: (again) => this.#principalOf(who, again) };
  }

  #client(): OidcClient {
    if (this.#oidc.client) return this.#oidc.client;
    throw new Problem(404, 'The console has no sign-in, since BELAY_OIDC_CLIENT_ID is not set.');
  }

  /** Whoever sends a request chooses its `Host`, so that is believed only for this machine's own names. */
  #originOf({ headers: { host = '' } }: Request): string {
    if (this.#publicUrl !== undefined) return this.#publicUrl;
    if (isLoopback(host.replace(/:\d+$/, ''))) return `http://${host}`;
    throw new Problem(400, 'To sign in at this address, the gateway needs it in BELAY_PUBLIC_URL.');
  }
}

function ended(): Problem {
  return new Problem(401, 'Your sign-in has ended. Sign in again.');
}
