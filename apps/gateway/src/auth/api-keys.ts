import { timingSafeEqual } from 'node:crypto';
import { ADMIN_ACTOR, isWithin, LIMITS, sha256, type Role } from '@belay/contracts';
import { LedgerClient, PLATFORM, type AskOptions, type Platform } from '@belay/service';
import { Inject, Injectable } from '@nestjs/common';
import { Problem } from '../http/problem.ts';
import { GATEWAY_OPTIONS, type GatewayOptions } from '../options.ts';
import type { Principal } from './access.ts';
import { KnownKeys } from './known-keys.ts';
import { RateLimit } from './rate-limit.ts';

const ADMIN: Principal = {
  actor: ADMIN_ACTOR,
  permits: [{ scopes: ['admin'] }],
  refresh: async () => ADMIN,
};

/** Tells whose a key is. The ledger is asked each time, so a revocation or a rotation holds from the next request on. */
@Injectable()
export class ApiKeys {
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

  async identify(key: string): Promise<Principal> {
    const keyHash = sha256(key);
    const isAdmin = timingSafeEqual(Buffer.from(keyHash), this.adminKeyHash);
    // Before the ledger is asked about this key, so that a flood costs it next to nothing.
    if (!isAdmin) await this.knownKeys.admit(keyHash);
    this.rateLimit.admit(keyHash);
    return isAdmin ? ADMIN : this.holderOf(keyHash);
  }

  /** For a hash that a gateway has vouched for. The admin key has none. */
  async vouchedFor(keyHash: string | undefined, options?: AskOptions): Promise<Principal> {
    return keyHash === undefined ? ADMIN : this.holderOf(keyHash, options);
  }

  private async holderOf(keyHash: string, options?: AskOptions): Promise<Principal> {
    const key = await this.ledger.ask('authenticate', { keyHash }, options);
    this.knownKeys.learn(keyHash, key?.revokedAt === null);
    if (key?.revokedAt !== null) throw new Problem(401, 'The key is unknown or has been revoked.');
    const { name, keyId, issuedTo, scopes, definition, heldRoles } = key;
    const roles = heldRoles && tiedTo(definition, heldRoles);
    const own =
      scopes.length > 0 ? [{ scopes, ...(definition !== undefined && { definitions: [definition] }) }] : [];
    return {
      actor: { name, keyId, ...(issuedTo && { issuedTo }), ...(roles && { roles }) },
      permits: [...own, ...(roles ?? [])],
      keyHash,
      refresh: (again) => this.holderOf(keyHash, again),
    };
  }
}

/** A key that is tied to a definition holds its roles on that one alone. */
function tiedTo(definition: string | undefined, roles: Role[]): Role[] {
  if (definition === undefined) return roles;
  return roles
    .filter(({ definitions }) => isWithin(definitions, definition))
    .map((role) => ({ ...role, definitions: [definition] }));
}
