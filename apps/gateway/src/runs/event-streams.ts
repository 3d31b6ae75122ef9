import type { ServerResponse } from 'node:http';
import type { Readable } from 'node:stream';
import { hasEnded, type LiveText, type RunEvent, type Summary } from '@belay/contracts';
import { LedgerClient, PLATFORM, type Platform } from '@belay/service';
import { Inject, Injectable } from '@nestjs/common';
import type { Caller } from '../auth/access.ts';
import { Authenticator } from '../auth/authenticator.ts';
import { Problem } from '../http/problem.ts';
import { EventPages } from './event-pages.ts';
import { paced } from './paced.ts';
import { TextBuffer } from './text-buffer.ts';
import { ONE_TRY, unlessPermanent, Watches, type Watch } from './watches.ts';

/** How often a quiet stream gets a comment, and looks for itself in case a broadcast was lost. */
const POLL_MS = 5000;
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
    const first = await EventPages.open(this.ledger, { runId, from, within: caller.within });
    if (isFinished(first.summary) && first.done) return undefined;
    return paced(response, this.frames(following, first, watch, text));
  }

  private async *frames(
    { runId, caller }: Following,
    first: EventPages,
    watch: Watch,
    text: TextBuffer,
  ): AsyncGenerator<string> {
    let pages = first;
    // Apart from the generator, which would hold on to the events while the client does not read.
    const nextFrames = async (): Promise<string> => {
      const events = (await pages.take(ONE_TRY).catch(unlessPermanent)) ?? [];
      return text.weaveInto(events, !pages.done).map(frame).join('');
    };
    try {
      for (;;) {
        const from = pages.next;
        yield (await nextFrames()) || KEEP_ALIVE;
        if (pages.done && isFinished(pages.summary)) return;
        const mustWait = pages.done || pages.next === from;
        const mustRead = mustWait && (await watch.pause(POLL_MS));
        if (watch.stopped) return;
        if (mustRead) pages = (await this.read(runId, pages.next, caller).catch(unlessPermanent)) ?? pages;
      }
    } catch (error) {
      // The status has been sent. A client that reconnects is told what the refusal was.
      if (!Problem.of(error)) this.platform.logger.error({ err: error, runId }, 'An event stream failed.');
    }
  }

  /** The key is confirmed after the read, so that it sees nothing that happened after its revocation. */
  private async read(runId: string, from: number, caller: Caller): Promise<EventPages> {
    const pages = await EventPages.open(this.ledger, { runId, from, within: caller.within }, ONE_TRY);
    await this.authenticator.confirm(caller, ONE_TRY);
    return pages;
  }
}

function isFinished({ status, pending }: Summary): boolean {
  return hasEnded(status) && pending === undefined;
}

/** Live text has no id, so it does not move a client's place in the log. */
function frame(event: RunEvent | LiveText): string {
  return `${event.type === 'text' ? '' : `id: ${event.seq}\n`}event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`;
}
