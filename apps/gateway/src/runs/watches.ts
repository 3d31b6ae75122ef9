import type { ServerResponse } from 'node:http';
import { RefusedError, runProgress, TOPICS, type Clock } from '@belay/contracts';
import { PLATFORM, type AskOptions, type Platform } from '@belay/service';
import { Inject, Injectable, type OnModuleDestroy } from '@nestjs/common';
import { Problem } from '../http/problem.ts';

/** Waits and event streams together. */
const MOST_WATCHES = 10_000;

/** Whoever watches looks again anyway, and must not be stuck in a retry when it is time to answer. */
export const ONE_TRY: AskOptions = { patienceMs: 0 };

/** For `catch`: undefined if the ledger may answer next time. */
export function unlessPermanent(error: unknown): undefined {
  if (error instanceof RefusedError && error.refusal.retryable) return undefined;
  throw error;
}

/** Tells one response when to look at its run again. */
export class Watch {
  #stopped = false;
  #missed = false;
  #wake: (() => void) | undefined;

  constructor(private readonly clock: Clock) {}

  /** The client has gone, or the gateway is closing. */
  get stopped(): boolean {
    return this.#stopped;
  }

  /** Resolves after `ms` or on a nudge; at once if one came since the last pause. */
  async pause(ms: number): Promise<void> {
    if (!this.#missed && !this.#stopped) {
      const woken = new Promise<void>((resolve) => (this.#wake = resolve));
      const cancel = this.clock.after(ms, () => this.nudge());
      await woken;
      cancel();
    }
    this.#missed = false;
  }

  nudge(): void {
    this.#missed = true;
    this.#wake?.();
  }

  stop(): void {
    this.#stopped = true;
    this.nudge();
  }
}

/** Every response that is held open for a run. Each watch lasts exactly as long as its response. */
@Injectable()
export class Watches implements OnModuleDestroy {
  private readonly open = new Set<Watch>();
  private closing = false;

  constructor(@Inject(PLATFORM) private readonly platform: Platform) {}

  /** Nudged when the run ends or starts to wait. */
  untilSettled(runId: string, response: ServerResponse): Watch {
    return this.watch(
      response,
      [TOPICS.progress(runId)],
      (data) => runProgress.safeParse(data).data?.status !== 'running',
    );
  }

  /** Nudged by each new event, and when a key may have been revoked. */
  everyChange(runId: string, response: ServerResponse): Watch {
    return this.watch(response, [TOPICS.progress(runId), TOPICS.control], () => true);
  }

  onModuleDestroy(): void {
    this.closing = true;
    for (const watch of this.open) watch.stop();
  }

  private watch(response: ServerResponse, topics: string[], matters: (data: unknown) => boolean): Watch {
    if (this.open.size >= MOST_WATCHES) {
      throw new Problem(
        429,
        `This gateway already holds its limit of ${MOST_WATCHES} waits and event streams.`,
      );
    }
    const watch = new Watch(this.platform.clock);
    if (this.closing || response.destroyed) {
      watch.stop();
      return watch;
    }
    const subscriptions = topics.map((topic) =>
      this.platform.bus.listen(topic, (data) => {
        if (matters(data)) watch.nudge();
      }),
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
