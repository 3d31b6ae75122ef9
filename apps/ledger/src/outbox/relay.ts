import {
  messageOf,
  runEvent,
  type OutboxEvent,
  type OutboxEventBody,
  type RunEvent,
  type RunEventType,
} from '@belay/contracts';
import { sleep, type Platform } from '@belay/service';
import { UnknownPositionError, type FeedPage } from '@belay/store';
import type { Log } from '../log/journal.ts';
import { Checkpoints } from './checkpoints.ts';

/** Somewhere that events of runs must reach, at least once and in order. */
export interface Channel {
  /** Part of a stream's name, so it must stay the same for the channel's life. */
  readonly name: string;
  types(): readonly RunEventType[];
  /** Throws if any event may not have arrived. The same events then come again. */
  deliver(events: readonly RunEvent[], signal: AbortSignal): Promise<void>;
  /** For a receiver that can lose what it was sent: when `epoch` changes, the last `resendMs` are sent again. */
  readonly memory?: { epoch(): Promise<string>; readonly resendMs: number };
}

type Place = Pick<OutboxEventBody, 'position' | 'lastHash'>;

const START: Place = { position: null, lastHash: null };
const PAGE_EVENTS = 512;
const IDLE_MS = 50;
const LEASE_MS = 5000;
const CHECKPOINT_EVERY_MS = 1000;
const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 30_000;

/**
 * Feeds one channel from the log. A lease in the checkpoint keeps other ledgers off it. It is taken only when there
 * is something to send, so an idle store does not grow; and should two ledgers overlap, events only arrive twice.
 */
export class Relay {
  readonly #log: Log;
  readonly #platform: Platform;
  readonly #channel: Channel;
  readonly #checkpoints: Checkpoints;
  readonly #stopping = new AbortController();
  readonly #loop: Promise<void>;
  #saved: OutboxEvent | undefined;
  /** At or ahead of `#saved`. */
  #place = START;
  #epoch: string | null = null;

  constructor(log: Log, platform: Platform, channel: Channel) {
    this.#log = log;
    this.#platform = platform;
    this.#channel = channel;
    this.#checkpoints = new Checkpoints(log, channel.name);
    this.#loop = this.#run();
  }

  /** Makes one last pass, and gives up the lease so that the next ledger need not wait for it. */
  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#loop;
  }

  async #run(): Promise<void> {
    const { clock, logger } = this.#platform;
    const { signal } = this.#stopping;
    let retryMs = FIRST_RETRY_MS;
    for (let last = false; !last;) {
      last = signal.aborted;
      try {
        const more = await this.#pass();
        if (last && this.#saved?.holder === this.#platform.bus.id) await this.#save(0);
        retryMs = FIRST_RETRY_MS;
        await sleep(clock, more ? 0 : IDLE_MS, signal);
      } catch (error) {
        logger.warn({ channel: this.#channel.name }, `This will be sent again: ${messageOf(error)}`);
        await sleep(clock, retryMs, signal);
        retryMs = Math.min(LONGEST_RETRY_MS, retryMs * 2);
      }
    }
  }

  /** Returns whether more is waiting. */
  async #pass(): Promise<boolean> {
    if (!(await this.#mayLead())) return false;
    await this.#followEpoch();
    const page = await this.#read();
    const events = eventsIn(page);
    if (events.length > 0) {
      if (this.#leaseLeftMs() < LEASE_MS / 2 && !(await this.#save(LEASE_MS))) return false;
      await this.#channel.deliver(events, this.#stopping.signal);
    }
    this.#place = { position: page.position ?? null, lastHash: events.at(-1)?.hash ?? this.#place.lastHash };
    const unsaved = this.#place.lastHash !== (this.#saved?.lastHash ?? null);
    if (unsaved && this.#leaseLeftMs() <= LEASE_MS - CHECKPOINT_EVERY_MS) await this.#save(LEASE_MS);
    return !page.atEnd;
  }

  async #mayLead(): Promise<boolean> {
    if (this.#leaseLeftMs() > 0) return true;
    const last = await this.#checkpoints.last();
    if (last !== undefined && last.seq !== this.#saved?.seq) {
      this.#saved = last;
      this.#place = last;
      this.#epoch = last.epoch;
    }
    const leftMs = last === undefined ? 0 : Date.parse(last.leaseUntil) - this.#log.clock.now();
    // No lease is ever this long, so it was written by a clock that runs ahead.
    return leftMs <= 0 || leftMs > 2 * LEASE_MS;
  }

  async #followEpoch(): Promise<void> {
    const { memory } = this.#channel;
    const epoch = (await memory?.epoch()) ?? null;
    if (memory && this.#epoch !== null && epoch !== this.#epoch) {
      this.#place = (await this.#checkpoints.lastBefore(this.#log.clock.now() - memory.resendMs)) ?? START;
    }
    this.#epoch = epoch;
  }

  async #read(): Promise<FeedPage> {
    try {
      return await this.#readAfter(this.#place.position, PAGE_EVENTS);
    } catch (error) {
      if (!(error instanceof UnknownPositionError)) throw error;
      return this.#findPlaceAgain();
    }
  }

  /** The page that holds the last event delivered, less that event and those before it. Failing that, the first. */
  async #findPlaceAgain(): Promise<FeedPage> {
    const mark = `"hash":"${this.#place.lastHash}"}`;
    let page = await this.#readAfter(null, PAGE_EVENTS);
    for (const first = page; ; page = await this.#readAfter(page.position ?? null, PAGE_EVENTS)) {
      const index = page.records.findIndex(({ json }) => json.endsWith(mark));
      if (index >= 0) return { ...page, records: page.records.slice(index + 1) };
      if (page.atEnd) return first;
    }
  }

  #readAfter(position: string | null, limit: number): Promise<FeedPage> {
    return this.#log.store.readAll({ after: position ?? undefined, types: this.#channel.types(), limit });
  }

  #leaseLeftMs(): number {
    const saved = this.#saved;
    return saved?.holder === this.#platform.bus.id ? Date.parse(saved.leaseUntil) - this.#log.clock.now() : 0;
  }

  async #save(leaseMs: number): Promise<boolean> {
    const { position, lastHash } = this.#place;
    const leaseUntil = new Date(this.#log.clock.now() + leaseMs).toISOString();
    const holder = this.#platform.bus.id;
    const body = {
      type: 'outbox_moved',
      holder,
      leaseUntil,
      position,
      lastHash,
      epoch: this.#epoch,
    } as const;
    // After losing the race nothing is saved, which makes the next pass read what the winner wrote.
    this.#saved = await this.#checkpoints.append(this.#saved, body);
    return this.#saved !== undefined;
  }
}

function eventsIn({ records }: FeedPage): RunEvent[] {
  return records
    .filter(({ stream }) => stream.startsWith('run-'))
    .map(({ json }) => runEvent.parse(JSON.parse(json)));
}
