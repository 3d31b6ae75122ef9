import type { ServerResponse } from 'node:http';
import { jsonObject, LIMITS, parseJson, sha256, type Actor } from '@belay/contracts';
import { PLATFORM, type AskOptions, type Platform } from '@belay/service';
import { Inject, Injectable } from '@nestjs/common';
import { z } from 'zod';
import { Problem } from '../http/problem.ts';
import { GATEWAY_OPTIONS, type GatewayOptions } from '../options.ts';
import { holds } from './access.ts';
import { ApiKeys } from './api-keys.ts';
import { RateLimit } from './rate-limit.ts';
import { Tickets } from './tickets.ts';

/** No key starts like this. */
const PREFIX = 'blys_';
const BEARER = new RegExp(`^Bearer +${PREFIX}(.+)$`, 'i');

/** Without `keyHash`, the admin key made it. */
const origin = z.object({ keyHash: z.string().optional(), definition: z.string(), expiresAt: z.number() });
type Origin = z.infer<typeof origin>;

const terms = origin.extend({ thread: z.string(), input: jsonObject });
export type Terms = z.infer<typeof terms>;

const link = origin.extend({ runId: z.string(), hash: z.string() });
type Link = z.infer<typeof link>;

/** A customer with a session. It acts as the key that made the session. */
export interface Guest extends Terms {
  readonly actor: Actor;
  readonly tokenHash: string;
}

export function isSessionToken(authorization: string | undefined): boolean {
  return BEARER.test(authorization ?? '');
}

/** A session's token holds all of its terms, so nothing is stored. Its key is looked up for each request. */
@Injectable()
export class ChatSessions {
  private readonly tickets: Tickets;
  private readonly rateLimit: RateLimit;
  /** By the hash of a token, for as long as it has any. */
  private readonly openResponses = new Map<string, number>();

  constructor(
    @Inject(GATEWAY_OPTIONS) { adminKey, sessionRequestsPerSecond }: GatewayOptions,
    @Inject(PLATFORM) private readonly platform: Platform,
    private readonly keys: ApiKeys,
  ) {
    this.tickets = new Tickets(adminKey);
    this.rateLimit = new RateLimit(
      sessionRequestsPerSecond ?? LIMITS.sessionRequestsPerSecond,
      platform.clock,
    );
  }

  tokenFor(wanted: Terms): string {
    return PREFIX + this.tickets.issue('session', JSON.stringify(wanted));
  }

  async identify(authorization: string | undefined, response: ServerResponse): Promise<Guest> {
    const ticket = BEARER.exec(authorization ?? '')?.[1];
    if (ticket === undefined)
      throw new Problem(
        401,
        'Send a token from POST /api/sessions in the header "Authorization: Bearer <token>".',
      );
    const session = this.open('session', ticket, terms);
    const tokenHash = sha256(ticket);
    this.count(tokenHash, response);
    return { ...session, tokenHash, actor: await this.confirm(session) };
  }

  /** For an `<img>`, which can send no header. It lasts as long as the session, and opens one attachment. */
  linkTo({ keyHash, definition, expiresAt }: Guest, runId: string, hash: string): string {
    return this.tickets.issue('link', JSON.stringify({ keyHash, definition, expiresAt, runId, hash }));
  }

  async follow(ticket: string): Promise<Link> {
    const found = this.open('link', ticket, link);
    await this.confirm(found);
    return found;
  }

  /** Throws if the session has expired, or its key could not make it now. */
  async confirm({ keyHash, definition, expiresAt }: Origin, options?: AskOptions): Promise<Actor> {
    if (this.platform.clock.now() >= expiresAt) throw new Problem(401, 'The session has expired.');
    const key = await this.keys.vouchedFor(keyHash, options);
    if (holds(key, 'runs:write', definition)) return key.actor;
    throw new Problem(401, 'The session has ended.');
  }

  private open<Value>(purpose: string, ticket: string, schema: z.ZodType<Value>): Value {
    const text = this.tickets.open(purpose, ticket);
    if (text === undefined) throw new Problem(401, 'The session is unknown.');
    // Before the ledger is asked anything.
    if (!this.rateLimit.take(sha256(ticket))) throw new Problem(429, 'This session sends too many requests.');
    return schema.parse(parseJson(text));
  }

  /** Otherwise one customer could take all of a gateway's room for open streams. */
  private count(tokenHash: string, response: ServerResponse): void {
    const { openResponses } = this;
    const open = openResponses.get(tokenHash) ?? 0;
    if (open >= LIMITS.sessionOpenRequests)
      throw new Problem(429, 'This session has too many requests open.');
    if (response.destroyed) return;
    openResponses.set(tokenHash, open + 1);
    response.once('close', () => {
      const left = (openResponses.get(tokenHash) ?? 1) - 1;
      if (left === 0) openResponses.delete(tokenHash);
      else openResponses.set(tokenHash, left);
    });
  }
}
