import type { ReplyOf, RequestOf, RunEvent, Summary } from '@belay/contracts';
import type { AskOptions, LedgerClient } from '@belay/service';

/** A client that stops reading leaves one page in the gateway's memory. */
const PAGE_BYTES = 64 * 1024;

type Start = Omit<RequestOf<'read_events'>, 'mostBytes'>;

/** A run as it was at one moment: its summary, and its events in small pages. A page that is taken is not kept. */
export class EventPages {
  readonly summary: Summary;
  readonly lastSeq: number;
  readonly #ledger: LedgerClient;
  #first: RunEvent[] | undefined;
  #next: number;
  #limit = 1;

  private constructor(ledger: LedgerClient, from: number, first: ReplyOf<'read_events'>) {
    this.summary = first.summary;
    this.lastSeq = first.lastSeq;
    this.#ledger = ledger;
    this.#first = first.events;
    this.#next = from;
  }

  /** Throws `RefusedError` if the caller may not see the run. */
  static async open(ledger: LedgerClient, start: Start, options?: AskOptions): Promise<EventPages> {
    const first = await ledger.ask('read_events', { ...start, mostBytes: PAGE_BYTES }, options);
    return new EventPages(ledger, start.from, first);
  }

  /** The `seq` of the first event that has not been taken. */
  get next(): number {
    return this.#next;
  }

  get done(): boolean {
    return this.#next > this.lastSeq;
  }

  /** Empty only when done. */
  async take(options?: AskOptions): Promise<RunEvent[]> {
    if (this.done) return [];
    const [{ runId }, from] = [this.summary, this.#next];
    const limit = Math.min(this.#limit, this.lastSeq + 1 - from);
    const events =
      this.#first ??
      (await this.#ledger.ask('read_more_events', { runId, from, limit, mostBytes: PAGE_BYTES }, options));
    if (events.length === 0) throw new Error(`Run ${runId} lacks its event ${from}.`);
    this.#first = undefined;
    this.#next += events.length;
    // The store reads by count, so ask for little more than fitted last time.
    this.#limit = 2 * events.length;
    return events;
  }
}
