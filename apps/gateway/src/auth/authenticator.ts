import { timingSafeEqual } from 'node:crypto';
import { ADMIN_ACTOR, LIMITS, sha256, type KeyInfo } from '@belay/contracts';
import { LedgerClient, PLATFORM, type AskOptions, type Platform } from '@belay/service';
import { Inject, Injectable } from '@nestjs/common';
import { Problem } from '../http/problem.ts';
import { GATEWAY_OPTIONS, type GatewayOptions } from '../options.ts';
import type { Caller } from './access.ts';
import { KnownKeys } from './known-keys.ts';
import { RateLimit } from './rate-limit.ts';

const BEARER = /^Bearer +(.+)$/i;

const ADMIN: Caller = {
  actor: ADMIN_ACTOR,
  scopes: ['admin'],
  within: undefined,
  keyHash: undefined,
};

/** Tells whose key a request carries. The ledger is asked each time, so a revocation or a rotation holds from the next request on. */
@Injectable()
export class Authenticator {
  /** Hashes are compared, since they have one length whatever was sent. */
  private readonly adminKeyHash: Buffer;
  private readonly rateLimit: RateLimit;
  private readonly knownKeys: KnownKeys;

  constructor(
    @Inject(GATEWAY_OPTIONS) { adminKey, requestsPerSecond = LIMITS.requestsPerSecond }: GatewayOptions,
    @Inject(PLATFORM) { clock }: Platform,
    private readonly ledger: LedgerClient,
  ) {
    this.adminKeyHash = Buffer.from(sha256(adminKey));
    this.rateLimit = new RateLimit(requestsPerSecond, clock);
    this.knownKeys = new KnownKeys(ledger, clock, requestsPerSecond);
  }

  async identify(authorization: string | undefined): Promise<Caller> {
    const key = BEARER.exec(authorization ?? '')?.[1];
    if (key === undefined) throw new Problem(401, 'Send a key in the header "Authorization: Bearer <key>".');
    const keyHash = sha256(key);
    const isAdmin = timingSafeEqual(Buffer.from(keyHash), this.adminKeyHash);
    // Before the ledger is asked about this key, so that a flood costs it next to nothing.
    if (!isAdmin) await this.knownKeys.admit(keyHash);
    this.rateLimit.admit(keyHash);
    if (isAdmin) return ADMIN;
    const { name, keyId, scopes, definition } = await this.validKey(keyHash);
    return { actor: { name, keyId }, scopes, within: definition, keyHash };
  }

  /** For an answer that outlasts its request: throws if the key has been revoked since. */
  async confirm({ keyHash }: Caller, options: AskOptions): Promise<void> {
    if (keyHash !== undefined) await this.validKey(keyHash, options);
  }

  private async validKey(keyHash: string, options?: AskOptions): Promise<KeyInfo> {
    const key = await this.ledger.ask('authenticate', { keyHash }, options);
    this.knownKeys.learn(keyHash, key?.revokedAt === null);
    if (key?.revokedAt !== null) throw new Problem(401, 'The key is unknown or has been revoked.');
    return key;
  }
}
