import { LedgerClient } from '@belay/service';
import { Controller } from '@nestjs/common';
import type { FastifyRequest } from 'fastify';
import { ChatSessions, type Guest } from '../auth/chat-sessions.ts';
import { Serve, type Answer, type Call } from '../http/route.ts';
import { openAttachment } from '../runs/attachments.ts';
import { continuedReply, newestMessage, type ChatRequest } from './chat-request.ts';
import { HISTORY, READ_FILE, RESUME, SEND, STOP } from './chat.routes.ts';
import { Conversations, versionOf } from './conversations.ts';
import { ReplyStreams, type Wanted } from './reply-streams.ts';
import { uiMessagesOf } from './ui-messages.ts';

const STREAM_HEADERS = {
  'x-vercel-ai-ui-message-stream': 'v1',
  'cache-control': 'no-store',
  'x-accel-buffering': 'no',
};
/** Each takes one of the gateway's watches. */
const MOST_RESUMED = 10;

/** The routes of a session. */
@Controller()
export class ChatController {
  constructor(
    private readonly ledger: LedgerClient,
    private readonly sessions: ChatSessions,
    private readonly conversations: Conversations,
    private readonly streams: ReplyStreams,
  ) {}

  @Serve(SEND)
  async send({ guest, body, reply }: Call<typeof SEND>): Answer<typeof SEND> {
    const stream = await this.streams.open(guest, reply.raw, await this.wantedBy(guest, body));
    void reply.headers(STREAM_HEADERS);
    return stream;
  }

  /** A turn that has ended is sent too, since it may have ended while the page was away. */
  @Serve(RESUME)
  async resume({ guest, reply }: Call<typeof RESUME>): Answer<typeof RESUME> {
    const { turns } = await this.conversations.page(guest);
    const lastAsked = turns.findLastIndex(({ message }) => message !== null);
    const from = turns.findIndex(({ endedAt }, index) => endedAt === null || index >= lastAsked);
    const [first, ...later] = turns
      .slice(from)
      .slice(-MOST_RESUMED)
      .map(({ runId }) => ({ runId, begin: () => this.conversations.turnAgain(guest, runId) }));
    const stream = first && (await this.streams.open(guest, reply.raw, first, later));
    void reply.code(stream ? 200 : 204).headers(STREAM_HEADERS);
    return stream;
  }

  @Serve(HISTORY)
  async history({ guest, query: { seen, cursor }, reply }: Call<typeof HISTORY>): Answer<typeof HISTORY> {
    const page = await (seen && cursor === undefined
      ? this.conversations.changedPage(guest, seen, reply.raw)
      : this.conversations.page(guest, cursor));
    const files = `${originOf(reply.request)}/api/chat/files`;
    const messages = page.turns.flatMap((turn) =>
      uiMessagesOf(turn, ({ hash }) => `${files}/${this.sessions.linkTo(guest, turn.runId, hash)}`),
    );
    const status = page.turns.find(({ endedAt }) => endedAt === null)?.status;
    const active = status === 'queued' || status === 'running';
    void reply.header('cache-control', 'no-store');
    return { messages, active, version: versionOf(page), nextCursor: page.nextCursor };
  }

  @Serve(STOP)
  async stop({ guest }: Call<typeof STOP>): Answer<typeof STOP> {
    return { stopped: await this.conversations.stop(guest) };
  }

  @Serve(READ_FILE)
  async readFile({ params, reply }: Call<typeof READ_FILE>): Answer<typeof READ_FILE> {
    const { runId, hash } = await this.sessions.follow(params.ticket);
    const bytes = await openAttachment(this.ledger, { runId, hash }, reply);
    void reply.header('cache-control', 'private, max-age=300');
    return bytes;
  }

  /** A reply that is not in the log is no part of the conversation, so the newest message counts as if it were last. */
  private async wantedBy(guest: Guest, request: ChatRequest): Promise<Wanted> {
    const { conversations } = this;
    const continued = continuedReply(request);
    const view = continued && (await conversations.turn(guest, continued.runId));
    if (view) return { ...continued, begin: () => conversations.answer(guest, view, continued) };
    const message = newestMessage(request);
    const runId = await conversations.runIdFor(guest, message.id);
    return { runId, begin: () => conversations.send(guest, runId, message) };
  }
}

/** It goes only into the answer to this request, so a false header misleads nobody but its sender. */
function originOf({ headers, host }: FastifyRequest): string {
  const forwarded = (name: string): string | undefined =>
    headers[`x-forwarded-${name}`]?.toString().split(',')[0];
  return `${forwarded('proto') === 'https' ? 'https' : 'http'}://${forwarded('host') ?? host}`;
}
