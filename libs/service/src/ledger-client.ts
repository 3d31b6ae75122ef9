import { BusUnavailableError } from '@belay/bus';
import {
  compiled,
  LEDGER_API,
  ledgerReply,
  refuse,
  RefusedError,
  type Announcement,
  type LedgerReply,
  type ReplyOf,
  type RequestName,
  type RequestOf,
} from '@belay/contracts';
import type { Platform } from './platform.ts';
import { sleep } from './system-clock.ts';

export interface AskOptions {
  /** The ledger to try first. */
  readonly prefer?: string;
  /** How long to keep asking while no ledger can answer. */
  readonly patienceMs?: number;
  /** Called just before each try. */
  readonly onSend?: () => void;
}

const REQUEST_TIMEOUT_MS = 10_000;
const DEFAULT_PATIENCE_MS = 5000;
const FIRST_PAUSE_MS = 25;
const LONGEST_PAUSE_MS = 1000;

/** A worker holds what it has learnt until a ledger takes it, or its own process closes. */
export function asWorker({ ledger }: Pick<Announcement, 'ledger'>): AskOptions {
  return { prefer: ledger, patienceMs: Infinity };
}

/** The typed way to ask a ledger. Every request is safe to repeat, so this repeats it. */
export class LedgerClient {
  readonly #platform: Platform;

  constructor(platform: Platform) {
    this.#platform = platform;
  }

  /** Throws `RefusedError`: at once for a permanent refusal or overload, otherwise when patience runs out. */
  async ask<Name extends RequestName>(
    name: Name,
    request: RequestOf<Name>,
    options: AskOptions = {},
  ): Promise<ReplyOf<Name>> {
    const { clock, closing } = this.#platform;
    const giveUpAt = clock.elapsed() + (options.patienceMs ?? DEFAULT_PATIENCE_MS);
    let { prefer } = options;
    for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(LONGEST_PAUSE_MS, pauseMs * 2)) {
      options.onSend?.();
      const reply = await this.#send(name, request, prefer);
      // oxlint-disable-next-line no-unsafe-type-assertion -- TypeScript cannot follow `name` from table to type
      if (reply.ok) return compiled(LEDGER_API[name].reply).parse(reply.value) as ReplyOf<Name>;
      const again =
        reply.refusal.code === 'unavailable' && !closing.aborted && clock.elapsed() + pauseMs < giveUpAt;
      if (!again) throw new RefusedError(reply.refusal);
      prefer = undefined;
      await sleep(clock, pauseMs, closing);
    }
  }

  async #send(name: RequestName, request: unknown, prefer: string | undefined): Promise<LedgerReply> {
    const { bus, requestTimeoutMs = REQUEST_TIMEOUT_MS } = this.#platform;
    try {
      return compiled(ledgerReply).parse(
        await bus.request(name, request, { timeoutMs: requestTimeoutMs, prefer }),
      );
    } catch (error) {
      if (!(error instanceof BusUnavailableError)) throw error;
      return {
        ok: false,
        refusal: refuse(
          'unavailable',
          bus.problem() ?? 'No ledger answered: none is running, or it is still catching up with its log.',
        ),
      };
    }
  }
}

/** Whether the ledger said no for good, as it does to work that has been overtaken. */
export function isOvertaken(error: unknown): boolean {
  return error instanceof RefusedError && !error.refusal.retryable;
}

export function unlessOvertaken(error: unknown): void {
  if (!isOvertaken(error)) throw error;
}
