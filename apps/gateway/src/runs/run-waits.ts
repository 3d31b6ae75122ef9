import type { ServerResponse } from 'node:http';
import type { Summary } from '@belay/contracts';
import { LedgerClient, PLATFORM, type Platform } from '@belay/service';
import { Inject, Injectable } from '@nestjs/common';
import type { Caller } from '../auth/access.ts';
import { Authenticator } from '../auth/authenticator.ts';
import { ONE_TRY, unlessPermanent, Watches } from './watches.ts';

export const LONGEST_WAIT_MS = 10 * 60_000;
/** In case a broadcast is lost. */
const POLL_MS = 2000;

export interface Wait {
  /** For an intent that is yet to be sent, its plain `runIdOf`, under which ledgers also tell of its run. */
  readonly runId: string;
  readonly waitMs: number;
  readonly caller: Caller;
  readonly response: ServerResponse;
}

/** `?wait=`: holds a request until its run has ended, or waits for a person, a signal or a time. */
@Injectable()
export class RunWaits {
  constructor(
    @Inject(PLATFORM) private readonly platform: Platform,
    private readonly ledger: LedgerClient,
    private readonly authenticator: Authenticator,
    private readonly watches: Watches,
  ) {}

  /**
   * The last summary seen, which is still `running` if time ran out or the gateway is closing.
   * `begin` gives the first, and is called only once the listening has started, so that no ending slips past.
   */
  async settled({ runId, waitMs, caller, response }: Wait, begin: () => Promise<Summary>): Promise<Summary> {
    const { clock } = this.platform;
    const giveUpAt = clock.elapsed() + Math.min(waitMs, LONGEST_WAIT_MS);
    let watch = this.watches.untilSettled(runId, response);
    let summary = await begin();
    // A resend may be answered by its run's retry, which may have ended before this listens.
    if (summary.retryOf !== undefined && summary.runId !== runId) {
      watch = this.watches.untilSettled(summary.runId, response);
      watch.markStale();
    }
    while (summary.status === 'running' && !watch.stopped && clock.elapsed() < giveUpAt) {
      await watch.pause(Math.min(POLL_MS, Math.ceil(giveUpAt - clock.elapsed())));
      // The run is stored, so a ledger that is away for a while is no reason to answer with an error.
      summary = (await this.look(summary.runId, caller).catch(unlessPermanent)) ?? summary;
    }
    return summary;
  }

  /** The key is confirmed after the read, so that it sees nothing that happened after its revocation. */
  private async look(runId: string, caller: Caller): Promise<Summary> {
    const summary = await this.ledger.ask('read_summary', { runId, within: caller.within }, ONE_TRY);
    await this.authenticator.confirm(caller, ONE_TRY);
    return summary;
  }
}
