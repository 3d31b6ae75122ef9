import type { ServerResponse } from 'node:http';
import { LIMITS, refusalKind, TOPICS, type Clock } from '@belay/contracts';
import { PLATFORM, type AskOptions, type Platform } from '@belay/service';
import { Inject, Injectable, type OnModuleDestroy } from '@nestjs/common';
import { Problem } from '../http/problem.ts';

type Listener = (data: unknown) => void;

/** Whoever watches looks again anyway, and must not be stuck in a retry when it is time to answer. */
export const ONE_TRY: AskOptions = { patienceMs: 0 };

/** For `catch`: undefined if the ledger may answer next time. */
export function unlessPermanent(error: unknown): undefined {
  if (refusalKind(error) === 'unavailable') return undefined;
  throw error;
}

/** Tells one response when to look at its run again. */
export class Watch {
  #stopped = false;
  #isStale = false;
  #wasWoken = false;
  #resume: (() => void) | undefined;

  constructor(private readonly clock: Clock) {}

  /** The client has gone, or the gateway is closing. */
  get stopped(): boolean {
    return this.#stopped;
  }

  /** Resolves after `ms` or when woken; at once if it was woken since the last pause. True if the run must be read. */
  async pause(ms: number): Promise<boolean> {
    if (!this.#isStale && !this.#wasWoken && !this.#stopped) {
      const woken = new Promise<void>((resolve) => (this.#resume = resolve));
      const cancel = this.clock.after(ms, () => this.markStale());
      await woken;
      cancel();
    }
    const mustRead = this.#isStale;
    this.#isStale = this.#wasWoken = false;
    return mustRead;
  }

  /** There is something to send, but the run need not be read again. */
  wake(): void {
    this.#wasWoken = true;
    this.#resume?.();
  }

  markStale(): void {
    this.#isStale = true;
    this.#resume?.();
  }

  stop(): void {
    this.#stopped = true;
    this.markStale();
  }
}

/** Every response that is held open for a run. Each watch lasts exactly as long as its response. */
@Injectable()
export class Watches implements OnModuleDestroy {
  private readonly open = new Set<Watch>();
  private closing = false;

  constructor(@Inject(PLATFORM) private readonly platform: Platform) {}

  /** Asks for a read when the run ends or starts to wait. */
  untilSettled(runId: string, response: ServerResponse): Watch {
    return this.watch(response, (watch) => ({ [TOPICS.settled(runId)]: (): void => watch.markStale() }));
  }

  /** Asks for a read at each new event and when a key may have been revoked. Live text only wakes it. */
  everyChange(runId: string, response: ServerResponse, onText: Listener): Watch {
    return this.watch(response, (watch) => changesOf(runId, watch, onText, [TOPICS.text(runId)]));
  }

  /** The same, with the text that a planner sends again for those who came late. */
  wholeText(runId: string, response: ServerResponse, onText: Listener): Watch {
    const topics = [TOPICS.text(runId), TOPICS.textAgain(runId)];
    return this.watch(response, (watch) => changesOf(runId, watch, onText, topics));
  }

  /** Asks for a read when a turn of the thread with this stream begins, pauses, goes on or ends. */
  everyTurn(stream: string, response: ServerResponse): Watch {
    return this.watch(response, (watch) => ({ [TOPICS.turns(stream)]: (): void => watch.markStale() }));
  }

  onModuleDestroy(): void {
    this.closing = true;
    for (const watch of this.open) watch.stop();
  }

  private watch(response: ServerResponse, listeners: (watch: Watch) => Record<string, Listener>): Watch {
    if (this.open.size >= LIMITS.watches) {
      throw new Problem(
        429,
        `This gateway already holds its limit of ${LIMITS.watches} waits and event streams.`,
      );
    }
    const watch = new Watch(this.platform.clock);
    if (this.closing || response.destroyed) {
      watch.stop();
      return watch;
    }
    const subscriptions = Object.entries(listeners(watch)).map(([topic, listener]) =>
      this.platform.bus.listen(topic, listener),
    );
    this.open.add(watch);
    response.once('close', () => {
      watch.stop();
      this.open.delete(watch);
      for (const subscription of subscriptions) void subscription.stop();
    });
    return watch;
  }
}

function changesOf(
  runId: string,
  watch: Watch,
  onText: Listener,
  textTopics: string[],
): Record<string, Listener> {
  const hear: Listener = (data) => {
    onText(data);
    watch.wake();
  };
  return {
    [TOPICS.progress(runId)]: (): void => watch.markStale(),
    [TOPICS.control]: (): void => watch.markStale(),
    ...Object.fromEntries(textTopics.map((topic) => [topic, hear])),
  };
}
