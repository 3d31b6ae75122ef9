import { BusUnavailableError } from '@belay/bus';
import {
  backoffMs,
  compiled,
  LEDGER_API,
  ledgerReply,
  refusalKind,
  refuse,
  RefusedError,
  roleOfRequest,
  runIdOf,
  type Announcement,
  type LedgerReply,
  type ReplyOf,
  type RequestName,
  type RequestOf,
} from '@belay/contracts';
import { runStream } from '@belay/core';
import type { Platform } from './platform.ts';
import { sleep } from './system-clock.ts';

export interface AskOptions {
  /** The ledger to try first. By default, for a request about one run, that run's owner. */
  readonly prefer?: string;
  /** How long to keep asking while no ledger can answer. */
  readonly patienceMs?: number;
  /** Called just before each try. */
  readonly onSend?: () => void;
}

const REQUEST_TIMEOUT_MS = 10_000;
const DEFAULT_PATIENCE_MS = 5000;
const RETRIES = { firstMs: 25, longestMs: 1000 };
/** An internal error may be one ledger's alone, or may not come again. */
const INTERNAL_TRIES = 3;

/** A worker keeps offering its result until a ledger takes it, or its own process closes. */
export function asWorker({ ledger, owner }: Pick<Announcement, 'ledger' | 'owner'>): AskOptions {
  return { prefer: owner ?? ledger, patienceMs: Infinity };
}

/** The typed way to ask a ledger. Every request is safe to repeat, so this repeats it. */
export class LedgerClient {
  readonly #platform: Platform;

  constructor(platform: Platform) {
    this.#platform = platform;
  }

  /** Throws `RefusedError`: for an outage when patience runs out, for an internal error after a few tries, else at once. */
  async ask<Name extends RequestName>(
    name: Name,
    request: RequestOf<Name>,
    options: AskOptions = {},
  ): Promise<ReplyOf<Name>> {
    const { clock, closing } = this.#platform;
    const giveUpAt = clock.elapsed() + (options.patienceMs ?? DEFAULT_PATIENCE_MS);
    let prefer = options.prefer ?? this.#ownerFor(name, request);
    let internalErrors = 0;
    for (let tries = 1; ; tries++) {
      options.onSend?.();
      const reply = await this.#send(name, request, prefer);
      // oxlint-disable-next-line no-unsafe-type-assertion -- TypeScript cannot follow `name` from table to type
      if (reply.ok) return compiled(LEDGER_API[name].reply).parse(reply.value) as ReplyOf<Name>;
      const { code } = reply.refusal;
      const mayPass = code === 'unavailable' || (code === 'internal' && ++internalErrors < INTERNAL_TRIES);
      const pauseMs = backoffMs(RETRIES, tries);
      const again = mayPass && !closing.aborted && clock.elapsed() + pauseMs < giveUpAt;
      if (!again) throw new RefusedError(reply.refusal);
      prefer = undefined;
      await sleep(clock, pauseMs, closing);
    }
  }

  #ownerFor(name: RequestName, request: RequestOf<RequestName>): string | undefined {
    const { members } = this.#platform;
    if (members === undefined || roleOfRequest(name) !== 'runs') return undefined;
    // A new run's id is usually keyed, so this names its owner only by chance. It still sends each resend the same way.
    const runId =
      'intent' in request
        ? runIdOf(request.intent.definition, request.intent.id)
        : 'runId' in request && request.runId;
    return runId ? members.ownerOf(runStream(runId)) : undefined;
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
          bus.problem() ??
            `No ledger answered: none with the role ${roleOfRequest(name)} is running, or it is still catching up with its log.`,
        ),
      };
    }
  }
}

/** Whether the work is no longer wanted. This is the only refusal that a worker may drop in silence. */
export function isStale(error: unknown): boolean {
  return refusalKind(error) === 'stale';
}

export function unlessStale(error: unknown): void {
  if (!isStale(error)) throw error;
}
