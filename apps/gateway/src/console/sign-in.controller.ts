import { sha256 } from '@belay/contracts';
import { LedgerClient, PLATFORM, type Platform } from '@belay/service';
import { Controller, Inject } from '@nestjs/common';
import { z } from 'zod';
import { issueKey, newKey } from '../admin/issue-key.ts';
import { Problem } from '../http/problem.ts';
import { route, Serve, type Answer, type Call } from '../http/route.ts';
import { GATEWAY_OPTIONS, type GatewayOptions } from '../options.ts';

const SIGN_IN = route({
  name: 'signIn',
  summary: 'Exchange the code in the link that `belay serve` printed for a new key, once',
  method: 'POST',
  path: '/api/sign-ins',
  access: 'public',
  body: z.strictObject({ code: z.string() }),
  statuses: { 201: 'The key, which is shown this once' },
  answer: newKey,
});

@Controller()
export class SignInController {
  #used = false;

  constructor(
    @Inject(GATEWAY_OPTIONS) private readonly options: GatewayOptions,
    @Inject(PLATFORM) private readonly platform: Platform,
    private readonly ledger: LedgerClient,
  ) {}

  @Serve(SIGN_IN)
  async signIn({ body: { code }, reply }: Call<typeof SIGN_IN>): Answer<typeof SIGN_IN> {
    const { signIn } = this.options;
    // Hashes are compared, so the time taken says nothing about the code.
    const matches = signIn !== undefined && sha256(code) === sha256(signIn.code);
    if (!matches || this.#used || this.platform.clock.now() >= signIn.expiresAt) {
      throw new Problem(401, 'This sign-in link has been used or has expired. Enter a key instead.');
    }
    this.#used = true;
    const grant = { name: 'console', scopes: ['admin'] };
    const request = { grant, actor: { name: 'sign-in link' }, numbered: true };
    return issueKey(reply, (keyHash) => this.ledger.ask('create_key', { ...request, keyHash }));
  }
}
