import { hkdfSync } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import type { Clock } from '@belay/contracts';
import { EncryptJWT, jwtDecrypt } from 'jose';
import type { z } from 'zod';
import { Problem } from '../http/problem.ts';

/** Browsers drop a larger cookie without a word. */
const MOST_BYTES = 4000;

/** Cookies that only Belay can read or make, so that any gateway with the same secret can take them and none stores them. */
export class SealedCookies {
  readonly #key: Uint8Array;
  readonly #clock: Pick<Clock, 'now'>;
  readonly #isSecure: boolean;

  constructor(secret: string, isSecure: boolean, clock: Pick<Clock, 'now'>) {
    this.#key = new Uint8Array(hkdfSync('sha256', secret, '', 'belay console cookies', 32));
    this.#isSecure = isSecure;
    this.#clock = clock;
  }

  /** The value of a `Set-Cookie` header. */
  async seal(name: string, content: object, forMs: number): Promise<string> {
    const value = await new EncryptJWT({ content })
      .setProtectedHeader({ alg: 'dir', enc: 'A256GCM' })
      .setAudience(name)
      .setExpirationTime(Math.ceil((this.#clock.now() + forMs) / 1000))
      .encrypt(this.#key);
    if (value.length > MOST_BYTES)
      throw new Problem(400, 'The sign-in holds too many roles to fit in a cookie.');
    return this.#header(name, value, Math.ceil(forMs / 1000));
  }

  clear(name: string): string {
    return this.#header(name, '', 0);
  }

  valueOf({ cookie = '' }: IncomingHttpHeaders, name: string): string | undefined {
    const start = `${this.#fullName(name)}=`;
    return cookie
      .split(/; */)
      .find((pair) => pair.startsWith(start))
      ?.slice(start.length);
  }

  /** Undefined if the cookie is missing, has expired, or was not sealed under this name and secret. */
  open<Content>(
    headers: IncomingHttpHeaders,
    name: string,
    schema: z.ZodType<Content>,
  ): Promise<Content | undefined> {
    const checks = {
      audience: name,
      currentDate: new Date(this.#clock.now()),
      keyManagementAlgorithms: ['dir'],
    };
    return jwtDecrypt(this.valueOf(headers, name) ?? '', this.#key, checks).then(
      ({ payload }) => schema.safeParse(payload['content']).data,
      () => undefined,
    );
  }

  /** `Strict` is enough even after a redirect, since the console's page needs no cookie and its own requests get them. */
  #header(name: string, value: string, seconds: number): string {
    const secure = this.#isSecure ? '; Secure' : '';
    return `${this.#fullName(name)}=${value}; Max-Age=${seconds}; Path=/; HttpOnly; SameSite=Strict${secure}`;
  }

  /** The prefix keeps a neighbouring subdomain from planting a cookie. Browsers take it only over HTTPS. */
  #fullName(name: string): string {
    return this.#isSecure ? `__Host-${name}` : name;
  }
}
