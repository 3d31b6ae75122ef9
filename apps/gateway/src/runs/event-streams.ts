import type { ServerResponse } from 'node:http';
import { Readable } from 'node:stream';
import { hasEnded, type LiveText, type ReplyOf, type RunEvent } from '@belay/contracts';
import { LedgerClient, PLATFORM, type Platform } from '@belay/service';
import { Inject, Injectable } from '@nestjs/common';
import type { Caller } from '../auth/access.ts';
import { Authenticator } from '../auth/authenticator.ts';
import { Problem } from '../http/problem.ts';
import { TextBuffer } from './text-buffer.ts';
import { ONE_TRY, unlessPermanent, Watches, type Watch } from './watches.ts';

type Page = ReplyOf<'read_events'>;

/** How often a quiet stream gets a comment, and looks for itself in case a broadcast was lost. */
const POLL_MS = 5000;
/** Comments keep a healthy connection busy, so one that is silent this long has stopped reading. */
const STALLED_MS = 60_000;
const KEEP_ALIVE = ': keep-alive\n\n';

export interface Following {
  readonly runId: string;
  readonly from: number;
  readonly caller: Caller;
  readonly response: ServerResponse;
}

/** A run's events as server-sent events. The next page is read only when the client has taken the last. */
@Injectable()
export class EventStreams {
  constructor(
    @Inject(PLATFORM) private readonly platform: Platform,
    private readonly ledger: LedgerClient,
    private readonly authenticator: Authenticator,
    private readonly watches: Watches,
  ) {}

  /** Undefined if the run has ended and the client has all of its events. */
  async open(following: Following): Promise<Readable | undefined> {
    const { runId, from, caller, response } = following;
    const text = new TextBuffer();
    const watch = this.watches.everyChange(runId, response, (piece) => text.add(piece));
    // Read before anything is sent, so that a refusal can still be a status.
    const first = await this.ledger.ask('read_events', { runId, from, within: caller.within });
    if (hasEnded(first.summary.status) && from > first.lastSeq) return undefined;
    response.setTimeout(STALLED_MS, () => response.destroy());
    return Readable.from(this.frames(following, first, watch, text), { highWaterMark: 1 });
  }

  private async *frames(
    { runId, from, caller }: Following,
    first: Page,
    watch: Watch,
    text: TextBuffer,
  ): AsyncGenerator<string> {
    let next = from;
    let page: Page | undefined = first;
    try {
      for (;;) {
        const events: RunEvent[] = page?.events ?? [];
        yield text.weaveInto(events).map(frame).join('') || KEEP_ALIVE;
        next += events.length;
        if (page && next > page.lastSeq && hasEnded(page.summary.status)) return;
        const caughtUp: boolean = !page || next > page.lastSeq || events.length === 0;
        const mustRead: boolean = !caughtUp || (await watch.pause(POLL_MS));
        if (watch.stopped) return;
        page = mustRead ? await this.read(runId, next, caller).catch(unlessPermanent) : undefined;
      }
    } catch (error) {
      // The status has been sent. A client that reconnects is told what the refusal was.
      if (!Problem.of(error)) this.platform.logger.error({ err: error, runId }, 'An event stream failed.');
    }
  }

  /** The key is confirmed after the read, so that it sees nothing that happened after its revocation. */
  private async read(runId: string, from: number, caller: Caller): Promise<Page> {
    const page = await this.ledger.ask('read_events', { runId, from, within: caller.within }, ONE_TRY);
    await this.authenticator.confirm(caller, ONE_TRY);
    return page;
  }
}

/** Live text has no id, so it does not move a client's place in the log. */
function frame(event: RunEvent | LiveText): string {
  return `${event.type === 'text' ? '' : `id: ${event.seq}\n`}event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`;
}
