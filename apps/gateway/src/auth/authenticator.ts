import type { AskOptions } from '@belay/service';
import { Inject, Injectable } from '@nestjs/common';
import type { FastifyRequest } from 'fastify';
import { Problem } from '../http/problem.ts';
import { PEOPLE, type OptionalPeople } from '../people/people.provider.ts';
import { authorize, requireReach, type Caller, type Principal } from './access.ts';
import { ApiKeys } from './api-keys.ts';

const BEARER = /^Bearer +(.+)$/i;
const JWT = /^eyJ[\w-]*\.[\w-]*\.[\w-]*$/;

/** Tells who a request comes from. Each kind of credential has a class of its own, which gives a `Principal`. */
@Injectable()
export class Authenticator {
  constructor(
    private readonly keys: ApiKeys,
    @Inject(PEOPLE) private readonly people: OptionalPeople,
  ) {}

  async identify(request: Pick<FastifyRequest, 'headers' | 'method'>): Promise<Principal> {
    const token = BEARER.exec(request.headers.authorization ?? '')?.[1];
    if (token === undefined) {
      const signedIn = await this.people?.byCookie(request);
      if (signedIn) return signedIn;
      throw new Problem(401, 'Send a key in the header "Authorization: Bearer <key>".');
    }
    if (this.people && JWT.test(token)) return this.people.byToken(token);
    return this.keys.identify(token);
  }

  /** For an answer that outlasts its request: throws if the caller has since lost any of the access that it came with. */
  async confirm(caller: Caller, options: AskOptions): Promise<void> {
    const now = authorize(await caller.refresh(options), { access: caller.access });
    for (const definition of caller.within ?? [undefined]) requireReach(now, definition);
  }
}
