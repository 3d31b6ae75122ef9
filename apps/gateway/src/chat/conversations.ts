import { randomUUID } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import {
  hashOf,
  LIMITS,
  RefusedError,
  shorten,
  type RefusalCode,
  type ReplyOf,
  type ThreadPage,
} from '@belay/contracts';
import { chatIntentIdOf, ONLY_ATTACHMENTS, runNamedBy, threadStream } from '@belay/core';
import { LedgerClient, PLATFORM, type AskOptions, type Platform } from '@belay/service';
import { Inject, Injectable } from '@nestjs/common';
import { ChatSessions, type Guest } from '../auth/chat-sessions.ts';
import { Problem } from '../http/problem.ts';
import { Watches } from '../runs/watches.ts';
import type { ContinuedReply, CustomerMessage } from './chat-request.ts';

/** Less than the time after which proxies give up on a silent request. */
const WAIT_MS = 25_000;
/** In case a broadcast is lost. */
const POLL_MS = 10_000;
const TURNS_AT_ONCE = 100;

export type TurnView = ReplyOf<'read_turn'>;

/** What a session does with its conversation. The definition, the thread and the input come from its token alone. */
@Injectable()
export class Conversations {
  constructor(
    @Inject(PLATFORM) private readonly platform: Platform,
    private readonly ledger: LedgerClient,
    private readonly sessions: ChatSessions,
    private readonly watches: Watches,
  ) {}

  /** The latest turns, or those before `cursor`. */
  page({ definition, thread, actor, input }: Guest, cursor?: string): Promise<ThreadPage> {
    const query = { order: 'newest', limit: TURNS_AT_ONCE, cursor } as const;
    return this.ledger.ask('read_thread', { definition, thread, guest: { actor, input }, ...query });
  }

  /** The latest turns, once they are not those of `seen` or the time is up. */
  async changedPage(guest: Guest, seen: string, response: ServerResponse): Promise<ThreadPage> {
    const { clock } = this.platform;
    const giveUpAt = clock.elapsed() + WAIT_MS;
    const watch = this.watches.everyTurn(threadStream(guest.definition, guest.thread), response);
    let page = await this.page(guest);
    while (versionOf(page) === seen && clock.elapsed() < giveUpAt) {
      await watch.pause(Math.min(POLL_MS, Math.ceil(giveUpAt - clock.elapsed())));
      if (watch.stopped) break;
      page = await this.page(guest);
      await this.sessions.confirm(guest);
    }
    return page;
  }

  /** Undefined unless the run is a turn of this conversation. */
  turn({ definition, thread, actor, input }: Guest, runId: string): Promise<TurnView | undefined> {
    const request = { definition, thread, runId, guest: { actor, input } };
    return this.ledger.ask('read_turn', request).catch(unless('not_found'));
  }

  /** For a turn that `turn` has given. The session is confirmed after the read, so that it sees nothing past its end. */
  async turnAgain(guest: Guest, runId: string, options?: AskOptions): Promise<TurnView> {
    const { definition, thread } = guest;
    const view = await this.ledger.ask('read_turn', { definition, thread, runId }, options);
    await this.sessions.confirm(guest, options);
    return view;
  }

  /** The run that a message has started, or would start. */
  async runIdFor({ definition, thread }: Guest, messageId: string): Promise<string> {
    const request = { definition, intentId: chatIntentIdOf(thread, messageId) };
    return runNamedBy(messageId) ?? (await this.ledger.ask('find_turn', request)).runId;
  }

  /** Safe to repeat. A message that has a turn already may come back in the form that the history gave it. */
  async send(guest: Guest, runId: string, { id, text, attachments }: CustomerMessage): Promise<TurnView> {
    const { definition, thread, input, actor } = guest;
    const known = await this.turn(guest, runId);
    if (known?.turn.message?.text === text) return known;
    if (known) throw new Problem(409, 'A message that was sent cannot be changed. Send a new one.');
    const intentId = chatIntentIdOf(thread, id);
    if (runNamedBy(id) !== undefined)
      throw new Problem(400, 'Belay keeps this id for a message that came by another way; choose another.');
    if (attachments === undefined) throw new Problem(400, 'A file must be sent as a data URL in base64.');
    if (Buffer.byteLength(text) > LIMITS.intentBytes)
      throw new Problem(413, `The message is longer than the limit of ${LIMITS.intentBytes} bytes.`);
    const sent = {
      definition,
      thread,
      input,
      id: intentId,
      intent: text === '' ? ONLY_ATTACHMENTS : text,
      ...(attachments.length > 0 && { attachments }),
    };
    await this.ledger.ask('submit', { intent: sent, actor });
    return this.ledger.ask('read_turn', { definition, thread, runId });
  }

  /** Only what the log shows as asked is answered, and with the log's arguments. Anything else is passed over. */
  async answer(guest: Guest, view: TurnView, { answers }: ContinuedReply): Promise<TurnView> {
    const { definition, thread, actor } = guest;
    for (const part of view.turn.reply) {
      if (part.type !== 'confirmation' || part.state !== 'asked') continue;
      const answer = answers.find(({ approvalId }) => approvalId === part.approvalId);
      if (answer === undefined) continue;
      const { approvalId, approved, reason } = answer;
      // A note is read by the model, and by nobody if the call is approved.
      const note = reason && !approved ? shorten(reason, LIMITS.errorLength) : undefined;
      const decision = { decision: approved ? 'approve' : 'reject', note } as const;
      const request = { approvalId, actor, decision, requestId: randomUUID() };
      await this.ledger.ask('decide_approval', request).catch(unless('conflict'));
    }
    return this.ledger.ask('read_turn', { definition, thread, runId: view.turn.runId });
  }

  /**
   * The newest goes first, so that none gets its turn meanwhile. Another key's turn is left alone, and so is a result that
   * is still in line, of which the customer would otherwise never hear.
   */
  async stop(guest: Guest): Promise<string[]> {
    const stopped: string[] = [];
    for (const { runId, endedAt, status, message } of (await this.page(guest)).turns.toReversed()) {
      if (endedAt !== null || (status === 'queued' && message === null)) continue;
      const request = { runId, actor: guest.actor, reason: 'the customer stopped it', unlessEnded: true };
      const summary = await this.ledger
        .ask('cancel', request)
        .catch(unless('not_found', 'forbidden', 'conflict'));
      if (summary?.status === 'cancelled') stopped.unshift(runId);
    }
    return stopped;
  }
}

export function versionOf({ turns }: ThreadPage): string {
  return hashOf(turns).slice(0, 32);
}

/** For `catch`: undefined for these refusals. */
function unless(...codes: RefusalCode[]): (error: unknown) => undefined {
  return (error) => {
    if (error instanceof RefusedError && codes.includes(error.refusal.code)) return undefined;
    throw error;
  };
}
