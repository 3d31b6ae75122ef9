import { randomUUID } from 'node:crypto';
import { ADMIN_ACTOR } from '@belay/contracts';
import { iso } from '@belay/core';
import { LedgerClient, PLATFORM, type Platform } from '@belay/service';
import { Controller, Inject } from '@nestjs/common';
import { hideOtherDefinitions, reaches, requireReach } from '../auth/access.ts';
import { ChatSessions } from '../auth/chat-sessions.ts';
import { Problem } from '../http/problem.ts';
import { Serve, type Answer, type Call } from '../http/route.ts';
import { CREATE_SESSION, READ_THREAD } from './chat.routes.ts';

const DEFAULT_SESSION_MS = 3_600_000;

/** What a key may do with conversations. */
@Controller()
export class ThreadsController {
  constructor(
    @Inject(PLATFORM) private readonly platform: Platform,
    private readonly ledger: LedgerClient,
    private readonly sessions: ChatSessions,
  ) {}

  @Serve(CREATE_SESSION)
  async createSession({ caller, body, reply }: Call<typeof CREATE_SESSION>): Answer<typeof CREATE_SESSION> {
    const { actor, keyHash } = caller;
    const { definition } = body;
    requireReach(caller, definition);
    if (keyHash === undefined && actor.keyId !== ADMIN_ACTOR.keyId)
      throw new Problem(403, 'A session ends with the key that made it, so making one needs a key.');
    const [thread, input] = [body.thread?.toWellFormed() ?? randomUUID(), body.input ?? {}];
    await this.ledger
      .ask('check_session', { definition, thread, guest: { actor, input } })
      .catch((error: unknown) => hideOtherDefinitions(caller, definition, error));
    const expiresAt = this.platform.clock.now() + (body.expiresIn ?? DEFAULT_SESSION_MS);
    const token = this.sessions.tokenFor({ keyHash, definition, thread, input, expiresAt });
    void reply.header('cache-control', 'no-store');
    return { token, thread, expiresAt: iso(expiresAt) };
  }

  @Serve(READ_THREAD)
  async read({ caller, params, query }: Call<typeof READ_THREAD>): Answer<typeof READ_THREAD> {
    const { definition, thread } = params;
    const page =
      reaches(caller, definition) && (await this.ledger.ask('read_thread', { ...params, ...query }));
    if (page && (page.turns.length > 0 || query.cursor !== undefined)) return page;
    throw new Problem(404, `There is no thread ${JSON.stringify(thread)} of ${definition}.`);
  }
}
