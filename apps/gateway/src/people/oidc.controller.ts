import { Controller, Inject } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { Problem } from '../http/problem.ts';
import { Serve, type Answer, type Call } from '../http/route.ts';
import { GATEWAY_OPTIONS, type GatewayOptions } from '../options.ts';
import { BEGIN, FINISH, OFFER, SIGN_OUT } from './oidc.routes.ts';
import { PEOPLE, type OptionalPeople } from './people.provider.ts';

@Controller()
export class OidcController {
  constructor(
    @Inject(GATEWAY_OPTIONS) private readonly options: GatewayOptions,
    @Inject(PEOPLE) private readonly people: OptionalPeople,
  ) {}

  @Serve(OFFER)
  async offer(): Answer<typeof OFFER> {
    const { oidc, publicUrl } = this.options;
    return oidc?.client ? { issuer: oidc.issuer, publicUrl } : {};
  }

  @Serve(BEGIN)
  async begin({ body: { returnTo, anew }, reply }: Call<typeof BEGIN>): Answer<typeof BEGIN> {
    return answer(reply, await this.#people().begin(reply.request, returnTo, anew));
  }

  @Serve(FINISH)
  async finish({ body: { query }, reply }: Call<typeof FINISH>): Answer<typeof FINISH> {
    return answer(reply, await this.#people().finish(reply.request, query));
  }

  @Serve(SIGN_OUT)
  async signOut({ reply }: Call<typeof SIGN_OUT>): Answer<typeof SIGN_OUT> {
    return answer(reply, await this.#people().signOut(reply.request));
  }

  #people(): NonNullable<OptionalPeople> {
    if (this.people) return this.people;
    throw new Problem(404, 'The console has no sign-in, since BELAY_OIDC_ISSUER is not set.');
  }
}

function answer<Step extends { cookies: string[] }>(
  reply: FastifyReply,
  { cookies, ...body }: Step,
): Omit<Step, 'cookies'> {
  void reply.headers({ 'set-cookie': cookies, 'cache-control': 'no-store' });
  return body;
}
