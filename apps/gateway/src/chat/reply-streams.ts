import type { ServerResponse } from 'node:http';
import type { Readable } from 'node:stream';
import { TOPICS, type TurnStatus } from '@belay/contracts';
import { PLATFORM, type Platform } from '@belay/service';
import { Inject, Injectable } from '@nestjs/common';
import type { Guest } from '../auth/chat-sessions.ts';
import { Problem } from '../http/problem.ts';
import { paced } from '../runs/paced.ts';
import { ONE_TRY, unlessPermanent, Watches, type Watch } from '../runs/watches.ts';
import { Conversations, type TurnView } from './conversations.ts';
import { NO_COPY, ReplyWriter, type Chunk, type Copy } from './reply-writer.ts';

/** How often a quiet stream gets a comment, and looks for itself in case a broadcast was lost. */
const POLL_MS = 5000;
const KEEP_ALIVE = ': keep-alive\n\n';
const DONE = 'data: [DONE]\n\n';

const NO_ANSWER: readonly TurnStatus[] = ['failed', 'stopped'];
const UNANSWERED = { type: 'error', errorText: 'The assistant could not finish this answer.' };
const INTERRUPTED = { type: 'error', errorText: 'The connection was interrupted.' };

/** One reply that a response listens to. */
interface Following {
  readonly writer: ReplyWriter;
  readonly watch: Watch;
  view: TurnView;
}

export interface Wanted {
  readonly runId: string;
  readonly copy?: Copy;
  /** Called once the listening has started, so that nothing slips past. */
  readonly begin: () => Promise<TurnView>;
}

/** Replies as the AI SDK's UI message stream. One ends when its turn does, or has to wait for someone. */
@Injectable()
export class ReplyStreams {
  constructor(
    @Inject(PLATFORM) private readonly platform: Platform,
    private readonly conversations: Conversations,
    private readonly watches: Watches,
  ) {}

  /** The first is begun before anything is sent, so that a refusal can still be a status. */
  async open(guest: Guest, response: ServerResponse, first: Wanted, later: Wanted[] = []): Promise<Readable> {
    return paced(response, this.frames(guest, response, await this.listen(first, response), later));
  }

  private async listen(
    { runId, copy = NO_COPY, begin }: Wanted,
    response: ServerResponse,
  ): Promise<Following> {
    const writer = new ReplyWriter(copy);
    const watch = this.watches.wholeText(runId, response, (piece) => writer.hear(piece));
    const view = await begin();
    if (view.turn.status === 'running' && view.liveStep !== null)
      this.platform.bus.broadcast(TOPICS.textWanted, { runId });
    return { writer, watch, view };
  }

  private async *frames(
    guest: Guest,
    response: ServerResponse,
    first: Following,
    later: readonly Wanted[],
  ): AsyncGenerator<string> {
    let following = first;
    try {
      yield* this.reply(guest, following);
      for (const wanted of later) {
        if (following.watch.stopped) break;
        following = await this.listen(wanted, response);
        yield* this.reply(guest, following);
      }
      const { isMoving, turn } = following.view;
      yield framesOf(isMoving ? [INTERRUPTED] : NO_ANSWER.includes(turn.status) ? [UNANSWERED] : []) + DONE;
    } catch (error) {
      // The status has been sent. A page that reconnects is told what the refusal was.
      if (!Problem.of(error)) this.platform.logger.error({ err: error }, 'A chat stream failed.');
      yield framesOf([INTERRUPTED]) + DONE;
    }
  }

  private async *reply(guest: Guest, following: Following): AsyncGenerator<string> {
    const { writer, watch } = following;
    const { runId } = following.view.turn;
    const start = { type: 'start', messageId: runId, messageMetadata: { status: 'running' } };
    yield framesOf([start, ...writer.next(following.view)]);
    for (let sentAt = this.platform.clock.elapsed(); following.view.isMoving;) {
      const mustRead = await watch.pause(POLL_MS);
      if (watch.stopped) return;
      const read =
        mustRead && (await this.conversations.turnAgain(guest, runId, ONE_TRY).catch(unlessPermanent));
      if (read) following.view = read;
      const frames = framesOf(writer.next(following.view));
      if (frames === '' && this.platform.clock.elapsed() - sentAt < POLL_MS) continue;
      yield frames || KEEP_ALIVE;
      sentAt = this.platform.clock.elapsed();
    }
    yield framesOf(writer.finish(following.view.turn));
  }
}

function framesOf(chunks: readonly Chunk[]): string {
  return chunks.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`).join('');
}
