import { BusUnavailableError } from '@belay/bus';
import {
  decodeEvent,
  eventIn,
  isReceipt,
  messageOf,
  refusalKind,
  rollbackEvent,
  runEvent,
  unlessGone,
  type LogPlace,
} from '@belay/contracts';
import { MOST_SET_ASIDE, placeKey, retryTime, type AlertSource, type SetAside } from '@belay/core';
import type { Log } from '@belay/journal';
import type { Platform } from '@belay/service';
import { StoreUnavailableError, type FeedRecord } from '@belay/store';
import pLimit from 'p-limit';
import type { z } from 'zod';
import { Backlog } from './backlog.ts';
import { UndeliverableError, type Channel } from './channel.ts';

/** The failures of one line. A line is a sequence of events that must be sent in order. */
interface Trouble {
  readonly failures: number;
  readonly retryAt: number;
  /** How many events the receiver had taken at the first failure. */
  readonly takenBefore: number;
  /**
   * The line has failed although the receiver has taken other events since. So the event is at fault, and there is no
   * outage.
   */
  readonly singledOut: boolean;
}

const MOST_AWAITED = 256;
/** Fewer, so that requests that hang leave room for new events. */
const MOST_AWAITED_FOR_RETRIES = 32;
const RETRIES_AT_ONCE = 8;
/**
 * A pause for all retries, so that a receiver that is down does not get a request for every event that is set aside.
 */
const REST_AFTER_FAILURE_MS = 1000;
const GIVE_UP_AFTER_MS = 3 * 86_400_000;

/** Sends a channel's events. One that fails or is slow is set aside in the store and sent again, while the rest go on. */
export class Sender {
  readonly backlog: Backlog;
  readonly #log: Log;
  readonly #platform: Platform;
  readonly #channel: Channel;
  readonly #stopping: AbortSignal;
  readonly #complain: (error: unknown) => void;
  /** By line. */
  readonly #awaited = new Map<string, Promise<unknown>>();
  readonly #troubles = new Map<string, Trouble>();
  #taken = 0;
  #restUntil = -Infinity;

  constructor(
    log: Log,
    platform: Platform,
    channel: Channel,
    { stopping, complain }: { stopping: AbortSignal; complain: (error: unknown) => void },
  ) {
    this.backlog = new Backlog(log, channel.name);
    this.#log = log;
    this.#platform = platform;
    this.#channel = channel;
    this.#stopping = stopping;
    this.#complain = complain;
  }

  get isBusy(): boolean {
    return this.#awaited.size > 0 || this.#due().length > 0;
  }

  /** Resolves once each has arrived or is set aside. If it throws, the same records must come again. */
  async deliver(records: readonly FeedRecord[]): Promise<void> {
    const lines = new Map<string, FeedRecord[]>();
    for (const record of records) {
      const line = this.#lineOf({ source: record.stream, revision: record.revision });
      const earlier = lines.get(line);
      if (earlier) earlier.push(record);
      else lines.set(line, [record]);
    }
    const failures: unknown[] = [];
    await pLimit(this.#channel.atOnce).map(lines.values(), async (line) => {
      if (failures.length > 0) return;
      try {
        for (const record of line) await this.#offer(record);
      } catch (error) {
        failures.push(error);
      }
    });
    if (failures.length > 0) throw failures[0];
  }

  /** Starts on the events whose time has come again, and waits for no answer. */
  async retry(): Promise<void> {
    if (this.#due().length === 0) return;
    // Another ledger may have sent some.
    const { entries } = await this.backlog.read();
    const lines = new Set([...entries.values()].map((entry) => this.#lineOf(entry)));
    for (const line of this.#troubles.keys()) if (!lines.has(line)) this.#troubles.delete(line);
    for (const entry of this.#due()) void this.#await(entry, this.#resend(entry)).catch(this.#complain);
  }

  async finish(): Promise<void> {
    await Promise.allSettled(this.#awaited.values());
  }

  /** Events of one line go one after another. */
  #lineOf(place: LogPlace): string {
    return this.#channel.ordered ? place.source : placeKey(place);
  }

  #due(): SetAside[] {
    const now = this.#platform.clock.elapsed();
    const room = Math.min(RETRIES_AT_ONCE, MOST_AWAITED_FOR_RETRIES - this.#awaited.size);
    if (now < this.#restUntil || room <= 0) return [];
    const firsts = new Map<string, { entry: SetAside; at: number }>();
    for (const entry of this.backlog.entries.values()) {
      const line = this.#lineOf(entry);
      const at = this.#troubles.get(line)?.retryAt ?? 0;
      if (at <= now && !firsts.has(line) && !this.#awaited.has(line)) firsts.set(line, { entry, at });
    }
    return [...firsts.values()]
      .toSorted((a, b) => a.at - b.at)
      .slice(0, room)
      .map(({ entry }) => entry);
  }

  async #offer({ stream: source, revision, json }: FeedRecord): Promise<void> {
    const place = { source, revision };
    const line = this.#lineOf(place);
    // One that cannot be read is set aside too, and its retries say why.
    const event = eventIn(schemaOf(source), json);
    if (event && this.#channel.wants?.(event) === false) return;
    const isHeldUp =
      this.#awaited.size >= MOST_AWAITED ||
      this.#awaited.has(line) ||
      [...this.backlog.entries.values()].some((entry) => this.#lineOf(entry) === line);
    if (event && !isHeldUp && (await this.#patiently(this.#await(place, this.#attempt(place, event, json)))))
      return;
    await this.#setAside(place);
  }

  /** Whether it arrived. Throws in an outage. */
  async #attempt(place: LogPlace, event: AlertSource, json: string): Promise<boolean> {
    try {
      await this.#send(event, json);
      return true;
    } catch (error) {
      if (isOutage(error)) throw error;
      this.#noteFailure(place, error);
      return false;
    }
  }

  async #send(event: AlertSource, json: string): Promise<void> {
    await this.#channel.send(event, this.#stopping, json).catch(unlessGone);
    this.#taken++;
  }

  async #resend(entry: SetAside): Promise<void> {
    const { source: stream, revision: from, since } = entry;
    try {
      for (const json of await this.#log.store.read(stream, from, 1)) {
        if (isReceipt(json)) continue;
        const event = decodeEvent(schemaOf(stream), json);
        if (this.#channel.wants?.(event) !== false) await this.#send(event, json);
      }
      await this.backlog.remove(entry, 'delivery_made');
      this.#troubles.delete(this.#lineOf(entry));
    } catch (error) {
      this.#restUntil = this.#platform.clock.elapsed() + REST_AFTER_FAILURE_MS;
      if (isOutage(error)) throw error;
      if (error instanceof UndeliverableError) return this.#drop(entry, error.message);
      const { singledOut } = this.#noteFailure(entry, error);
      if (singledOut && this.#log.clock.now() - since >= GIVE_UP_AFTER_MS)
        await this.#drop(entry, `It failed for three days while others arrived: ${messageOf(error)}`);
    }
  }

  #noteFailure(place: LogPlace, error: unknown): Trouble {
    const line = this.#lineOf(place);
    const { failures = 0, takenBefore = this.#taken } = this.#troubles.get(line) ?? {};
    const retryAt = retryTime(Math.round(this.#platform.clock.elapsed()), failures + 1);
    const trouble = { failures: failures + 1, retryAt, takenBefore, singledOut: this.#taken > takenBefore };
    this.#troubles.set(line, trouble);
    this.#complain(error);
    return trouble;
  }

  async #setAside(place: LogPlace): Promise<void> {
    if (await this.backlog.add(place)) return;
    const hopeless = [...this.backlog.entries.values()].find(
      (entry) => this.#troubles.get(this.#lineOf(entry))?.singledOut,
    );
    if (hopeless)
      await this.#drop(hopeless, 'It kept failing while others arrived, and its place was needed.');
    if (!(await this.backlog.add(place)))
      throw new Error(`${MOST_SET_ASIDE} events are set aside already, so later ones wait in the log.`);
  }

  async #drop(place: LogPlace, why: string): Promise<void> {
    const { name: channel, receiver } = this.#channel;
    const fields = { channel, runId: place.source.slice('run-'.length), seq: place.revision };
    this.#platform.logger.error(fields, `An event for ${receiver} was dropped. ${why}`);
    await this.backlog.remove(place, 'delivery_dropped');
  }

  #await<T>(place: LogPlace, answer: Promise<T>): Promise<T> {
    const line = this.#lineOf(place);
    const awaited = answer.finally(() => this.#awaited.delete(line));
    this.#awaited.set(line, awaited);
    return awaited;
  }

  /** False if the answer is slow. The request goes on, and should it succeed, the channel no longer wants the event. */
  #patiently(arrived: Promise<boolean>): Promise<boolean> {
    const { patienceMs } = this.#channel;
    if (patienceMs === undefined) return arrived;
    return new Promise((resolve, reject) => {
      const cancel = this.#platform.clock.after(patienceMs, () => resolve(false));
      void arrived.then(resolve, reject).finally(cancel);
    });
  }
}

function schemaOf(stream: string): z.ZodType<AlertSource> {
  return stream.startsWith('run-') ? runEvent : rollbackEvent;
}

function isOutage(error: unknown): boolean {
  if (refusalKind(error) === 'unavailable') return true;
  return error instanceof BusUnavailableError || error instanceof StoreUnavailableError;
}
