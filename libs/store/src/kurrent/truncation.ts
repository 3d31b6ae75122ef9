// A stream is truncated by `$tb` in its metadata. That hides the events from the stream at once, but `$all` shows them
// until a scavenge.
import { randomUUID } from 'node:crypto';
import pLimit from 'p-limit';
import { z } from 'zod';
import { StoreUnavailableError, type FeedRecord, type NewRecord } from '../event-store.ts';
import { sendAppend } from './appends.ts';
import type { Link } from './link.ts';
import { lastEventOf } from './reads.ts';
import type { StoredEvent } from './wire.ts';

/** `belayBefore` tells Belay's own truncation from a loss. */
const metadata = z.looseObject({ $tb: z.number().optional(), belayBefore: z.int().optional() });

/** Exists once any stream has been truncated, so that other stores are spared the look-ups. */
const FLAG_STREAM = 'truncated';
const LOOK_UPS_AT_ONCE = 32;
const FILLERS_AT_ONCE = 1000;

export interface Truncation {
  readonly stream: string;
  readonly before: number;
}

function metadataIn(event: StoredEvent | undefined): z.infer<typeof metadata> {
  try {
    return metadata.parse(JSON.parse(event?.data.toString() ?? '{}'));
  } catch {
    // The server too takes metadata that it cannot read for none.
    return {};
  }
}

/** Undefined unless this event of `$all` is a truncation by this store. */
export function truncationIn(streamPrefix: string, event: StoredEvent): Truncation | undefined {
  const start = `$$${streamPrefix}`;
  if (!event.stream.name.startsWith(start)) return undefined;
  const before = metadataIn(event).belayBefore;
  return before === undefined ? undefined : { stream: event.stream.name.slice(start.length), before };
}

export class Truncations {
  readonly #link: Link;
  readonly #streamPrefix: string;
  readonly #lookUps = pLimit(LOOK_UPS_AT_ONCE);
  #isFlagged = false;

  constructor(link: Link, streamPrefix: string) {
    this.#link = link;
    this.#streamPrefix = streamPrefix;
  }

  /** The first revision that Belay has kept. */
  async startOf(stream: string): Promise<number> {
    return metadataIn(await this.#last(`$$${this.#streamPrefix}${stream}`)).belayBefore ?? 0;
  }

  /** Keeps the rest of the metadata, such as an access list. */
  async truncate({ stream, before }: Truncation): Promise<void> {
    if (!(await this.#hasAny())) await this.#append(this.#streamPrefix + FLAG_STREAM, -1, [filler()]);
    const name = `$$${this.#streamPrefix}${stream}`;
    const last = await this.#last(name);
    const old = metadataIn(last);
    if ((old.belayBefore ?? 0) >= before) return;
    const json = JSON.stringify({ ...old, $tb: before, belayBefore: before });
    const record = { id: randomUUID(), type: '$metadata', json };
    if (await this.#append(name, last?.revision.toNumber() ?? -1, [record])) return;
    if ((await this.startOf(stream)) < before)
      throw new StoreUnavailableError(`Someone else is changing the metadata of the stream ${stream}.`);
  }

  /** A stream can only begin at 0, so empty events take the place of those that are gone. False if it has others. */
  async pad({ stream, before }: Truncation): Promise<boolean> {
    const name = this.#streamPrefix + stream;
    if ((await this.startOf(stream)) === before) return true;
    const last = await this.#last(name);
    if (last !== undefined && last.system.type !== 'filler') return false;
    for (let next = (last?.revision.toNumber() ?? -1) + 1; next < before; next += FILLERS_AT_ONCE) {
      const fillers = Array.from({ length: Math.min(FILLERS_AT_ONCE, before - next) }, filler);
      if (!(await this.#append(name, next - 1, fillers))) return false;
    }
    return true;
  }

  /** Asks the server which of these records of `$all` are still in their streams. */
  async kept(records: readonly FeedRecord[]): Promise<readonly FeedRecord[]> {
    if (records.length === 0 || !(await this.#hasAny())) return records;
    const streams = new Set(records.map(({ stream }) => stream));
    const starts = new Map(
      await this.#lookUps.map(streams, async (stream) => [stream, await this.startOf(stream)] as const),
    );
    return records.filter(({ stream, revision }) => revision >= (starts.get(stream) ?? 0));
  }

  async #hasAny(): Promise<boolean> {
    this.#isFlagged ||= (await this.#last(this.#streamPrefix + FLAG_STREAM)) !== undefined;
    return this.#isFlagged;
  }

  #last(name: string): Promise<StoredEvent | undefined> {
    return this.#link.run((session) => lastEventOf(session, name));
  }

  /** Without Belay's mark, so the feed never shows these. */
  async #append(stream: string, expected: number, records: readonly NewRecord[]): Promise<boolean> {
    const append = { stream, expected, records, metadata: '' };
    return (await this.#link.run((session) => sendAppend(session, append))) !== undefined;
  }
}

function filler(): NewRecord {
  return { id: randomUUID(), type: 'filler', json: '{}' };
}
