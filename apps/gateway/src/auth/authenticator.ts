import { timingSafeEqual } from 'node:crypto';
import { LIMITS, sha256, type KeyInfo } from '@belay/contracts';
import { LedgerClient, PLATFORM, type AskOptions, type Platform } from '@belay/service';
import { Inject, Injectable } from '@nestjs/common';
import { Problem } from '../http/problem.ts';
import { GATEWAY_OPTIONS, type GatewayOptions } from '../options.ts';
import type { Caller } from './access.ts';
import { RateLimit } from './rate-limit.ts';

const BEARER = /^Bearer +(.+)$/i;

const ADMIN: Caller = {
  actor: { name: 'admin', keyId: 'admin' },
  scopes: ['admin'],
  within: undefined,
  keyHash: undefined,
};

/** Tells whose key a request carries. Nothing is cached, so a revocation holds from the next request on. */
@Injectable()
export class Authenticator {
  /** Hashes are compared, since they have one length whatever was sent. */
  private readonly adminKeyHash: Buffer;
  private readonly rateLimit: RateLimit;

  constructor(
    @Inject(GATEWAY_OPTIONS) { adminKey, requestsPerSecond = LIMITS.requestsPerSecond }: GatewayOptions,
    @Inject(PLATFORM) { clock }: Platform,
    private readonly ledger: LedgerClient,
  ) {
    this.adminKeyHash = Buffer.from(sha256(adminKey));
    this.rateLimit = new RateLimit(requestsPerSecond, clock);
  }

  async identify(authorization: string | undefined): Promise<Caller> {
    const key = BEARER.exec(authorization ?? '')?.[1];
    if (key === undefined) throw new Problem(401, 'Send a key in the header "Authorization: Bearer <key>".');
    const keyHash = sha256(key);
    // Before the ledger is asked, so that a flood costs it nothing.
    this.rateLimit.admit(keyHash);
    if (timingSafeEqual(Buffer.from(keyHash), this.adminKeyHash)) return ADMIN;
    const { name, keyId, scopes, definition } = await this.validKey(keyHash);
    return { actor: { name, keyId }, scopes, within: definition, keyHash };
  }

  /** For an answer that outlasts its request: throws if the key has been revoked since. */
  async confirm({ keyHash }: Caller, options: AskOptions): Promise<void> {
    if (keyHash !== undefined) await this.validKey(keyHash, options);
  }

  private async validKey(keyHash: string, options?: AskOptions): Promise<KeyInfo> {
    const key = await this.ledger.ask('authenticate', { keyHash }, options);
    if (key?.revokedAt !== null) throw new Problem(401, 'The key is unknown or has been revoked.');
    return key;
  }
}
