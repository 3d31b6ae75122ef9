import { setMaxListeners } from 'node:events';
import {
  backoffMs,
  envelope,
  messageOf,
  type ChannelStatus,
  type Envelope,
  type OutboxEvent,
  type OutboxEventBody,
} from '@belay/contracts';
import type { Log } from '@belay/journal';
import { Loop, type Platform } from '@belay/service';
import { News, UnknownPositionError, type FeedPage, type FeedRecord } from '@belay/store';
import type { Channel } from './channel.ts';
import { Positions } from './positions.ts';
import { Sender } from './sender.ts';

type Place = Pick<OutboxEventBody, 'position' | 'lastHash'>;

const START: Place = { position: null, lastHash: null };
const PAGE_EVENTS = 512;
const IDLE_MS = 50;
const LEASE_MS = 5000;
const SAVE_EVERY_MS = 1000;
const RETRIES = { firstMs: 250, longestMs: 30_000 };

/**
 * Feeds one channel from the log. A lease in the saved position keeps other ledgers off it. It is taken only when there
 * is something to send, so an idle store does not grow; and should two ledgers overlap, events only arrive twice.
 */
export class Relay {
  readonly #log: Log;
  readonly #platform: Platform;
  readonly #channel: Channel;
  readonly #positions: Positions;
  readonly #sender: Sender;
  readonly #loop: Loop;
  readonly #news: Readonly<Record<'ofPositions' | 'ofFeed', News>>;
  /** Where the last read of the feed ended. */
  #readTo: Place['position'] = null;
  #failures = 0;
  #saved: OutboxEvent | undefined;
  /** At or ahead of `#saved`. */
  #place = START;
  #epoch: string | null = null;
  #complaint: { readonly text: string; readonly at: number } | undefined;

  constructor(log: Log, platform: Platform, channel: Channel) {
    this.#log = log;
    this.#platform = platform;
    this.#channel = channel;
    this.#positions = new Positions(log, channel.name);
    this.#loop = new Loop(platform.clock);
    this.#news = { ofPositions: new News(log.store), ofFeed: new News(log.store) };
    // Each request that is under way adds a listener to this signal.
    setMaxListeners(0, this.#loop.stopping);
    const complain = (error: unknown): void => this.#complain(error);
    this.#sender = new Sender(log, platform, channel, { stopping: this.#loop.stopping, complain });
    this.#loop.start(() => this.#tryPass(), { finish: () => this.#finish() });
  }

  /** Works on any ledger, whether or not it holds the lease. */
  async status(): Promise<ChannelStatus> {
    const { name: channel, receiver } = this.#channel;
    const { entries, dropped } = await this.#sender.backlog.read();
    const [setAside] = entries.values();
    const [unsent] = sendable(await this.#pageAfter(this.#place));
    const now = this.#log.clock.now();
    const since = Math.min(now, setAside?.since ?? now, unsent ? Date.parse(envelopeOf(unsent).at) : now);
    return { channel, receiver, stuck: entries.size, oldestMs: now - since, dropped };
  }

  /** Makes one last pass, and gives up the lease so that the next ledger need not wait for it. */
  stop(): Promise<void> {
    return this.#loop.stop();
  }

  /** Gives the pause before the next pass. */
  async #tryPass(): Promise<number> {
    try {
      const more = await this.#pass();
      this.#failures = 0;
      return more ? 0 : (this.#platform.pollMs ?? IDLE_MS);
    } catch (error) {
      this.#complain(error);
      const longestMs = this.#channel.longestRetryMs ?? RETRIES.longestMs;
      return backoffMs({ ...RETRIES, longestMs }, ++this.#failures);
    }
  }

  async #finish(): Promise<void> {
    await this.#tryPass();
    await this.#sender.finish();
    if (this.#leaseLeftMs() > 0) await this.#save(0).catch((error: unknown) => this.#complain(error));
  }

  /** A long outage is reported now and then, not at every attempt. */
  #complain(error: unknown): void {
    const { clock, logger } = this.#platform;
    const text = `This will be sent again: ${messageOf(error)}`;
    if (this.#complaint?.text === text && clock.elapsed() - this.#complaint.at < RETRIES.longestMs) return;
    this.#complaint = { text, at: clock.elapsed() };
    logger.warn({ channel: this.#channel.name }, text);
  }

  /** Returns whether more is waiting. */
  async #pass(): Promise<boolean> {
    if (!(await this.#mayLead())) return false;
    await (this.#channel.addition ? this.#followAddition() : this.#followEpoch());
    const page = await this.#readNews();
    const records = sendable(page);
    if (records.length > 0 || this.#sender.isBusy) {
      if (this.#leaseLeftMs() < LEASE_MS / 2 && !(await this.#save(LEASE_MS))) return false;
      await this.#sender.retry();
      await this.#sender.deliver(records);
    }
    const last = records.at(-1);
    this.#place = {
      position: page.position ?? null,
      lastHash: last ? envelopeOf(last).hash : this.#place.lastHash,
    };
    if (this.#unsaved() && this.#leaseLeftMs() <= LEASE_MS - SAVE_EVERY_MS) await this.#save(LEASE_MS);
    return !page.atEnd;
  }

  /**
   * Whether there is progress to save. After sending lost events again the last event is unchanged, so the epoch is
   * compared too.
   */
  #unsaved(): boolean {
    const saved = this.#saved;
    if (saved === undefined) return this.#place.lastHash !== null;
    return this.#place.lastHash !== saved.lastHash || this.#epoch !== saved.epoch;
  }

  async #mayLead(): Promise<boolean> {
    if (this.#leaseLeftMs() > 0) return true;
    await this.#news.ofPositions.ifAny(async () => {
      const last = await this.#positions.last();
      if (last === undefined || last.seq === this.#saved?.seq) return;
      await this.#sender.backlog.read();
      this.#saved = last;
      this.#place = last;
      this.#epoch = last.epoch;
    });
    return this.#saved === undefined || this.#leftOf(this.#saved) <= 0;
  }

  async #followEpoch(): Promise<void> {
    const { memory } = this.#channel;
    const epoch = (await memory?.epoch()) ?? null;
    if (memory && this.#epoch !== null && epoch !== this.#epoch) {
      this.#place = (await this.#positions.lastBefore(this.#log.clock.now() - memory.resendMs)) ?? START;
    }
    this.#epoch = epoch;
  }

  /** Goes by the order of the log, since the clock may have been wrong. */
  async #followAddition(): Promise<void> {
    const addition = await this.#channel.addition?.(this.#epoch);
    if (addition === undefined || addition.hash === this.#epoch) return;
    // A saved position that names no addition, as those of release 0.1.0 do not, can only be dated.
    const isPast = this.#epoch === null && (this.#saved?.at ?? '') >= addition.at;
    if (!isPast) this.#place = await this.#placeOfSettings(addition.hash);
    this.#epoch = addition.hash;
  }

  async #placeOfSettings(hash: string): Promise<Place> {
    for (let after: string | undefined; ;) {
      const page = await this.#log.store.readAll({ after, types: ['settings_published'], limit: 1 });
      const [settings] = page.records.map(envelopeOf);
      if (settings?.hash === hash) return { position: page.position ?? null, lastHash: hash };
      if (page.atEnd) throw new Error(`The log has no settings with the hash ${hash}.`);
      after = page.position;
    }
  }

  async #readNews(): Promise<FeedPage> {
    const { position } = this.#place;
    let page: FeedPage = { records: [], position: position ?? undefined, atEnd: true, passed: 0 };
    if (position !== this.#readTo) this.#news.ofFeed.forget();
    await this.#news.ofFeed.ifAny(async () => {
      page = await this.#read();
      this.#readTo = page.position ?? null;
      return page.atEnd ? undefined : 'more';
    });
    return page;
  }

  async #read(): Promise<FeedPage> {
    try {
      return await this.#pageAfter(this.#place);
    } catch (error) {
      if (!(error instanceof UnknownPositionError)) throw error;
      const { lastHash } = this.#place;
      this.#place = { position: lastHash === null ? null : await this.#positionOf(lastHash), lastHash };
      return this.#pageAfter(this.#place);
    }
  }

  #pageAfter({ position }: Place): Promise<FeedPage> {
    return this.#log.store.readAll({
      after: position ?? undefined,
      types: this.#channel.types(),
      limit: PAGE_EVENTS,
    });
  }

  /**
   * It looks at every type, since the channel's may have changed. If the event has been erased, it goes by the latest
   * position whose event is still there. Null if there is none.
   */
  async #positionOf(hash: string): Promise<string | null> {
    const earlier = new Set(await this.#positions.recentHashes());
    let found: string | null = null;
    for (let after: string | undefined, limit = PAGE_EVENTS; ;) {
      this.#loop.stopping.throwIfAborted();
      const { records, position, atEnd } = await this.#log.store.readAll({ after, limit });
      // Every stored event ends with its hash.
      const hashes = records.map(({ json }) => json.slice(-66, -2));
      const index = hashes.includes(hash)
        ? hashes.indexOf(hash)
        : hashes.findLastIndex((it) => earlier.has(it));
      if (index >= 0 && index < records.length - 1) {
        // Only a page has a position, so read one that ends with this event.
        limit = index + 1;
        continue;
      }
      if (index >= 0) found = position ?? null;
      if (atEnd || hashes[index] === hash) return found;
      [after, limit] = [position, PAGE_EVENTS];
    }
  }

  #leaseLeftMs(): number {
    const saved = this.#saved;
    return saved?.holder === this.#platform.bus.id ? this.#leftOf(saved) : 0;
  }

  #leftOf({ leaseUntil }: OutboxEvent): number {
    const leftMs = Date.parse(leaseUntil) - this.#log.clock.now();
    // No lease is ever this long, so it was written by a clock that ran ahead.
    return leftMs > 2 * LEASE_MS ? 0 : leftMs;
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
    this.#saved = await this.#positions.append(this.#saved, body);
    return this.#saved !== undefined;
  }
}

function sendable({ records }: FeedPage): FeedRecord[] {
  return records.filter(({ stream, type }) => stream.startsWith('run-') || type === 'version_rolled_back');
}

function envelopeOf({ json }: FeedRecord): Envelope {
  return envelope.parse(JSON.parse(json));
}
