import {
  contentsOf,
  eventIn,
  isReceipt,
  isStreamErased,
  refusalKind,
  runReceipt,
  sealEvent,
  streamErased,
  type RunReceipt,
  type SealEvent,
  type StreamErased,
} from '@belay/contracts';
import { EMPTY_HEAD, erasureStream, eventIdOf, type Head } from '@belay/core';
import { flawInCheckpoint, isCheckpointStream, isErasedAt, readContent } from '@belay/journal';
import type { EventStore, FeedRecord, Position } from '@belay/store';
import { LRUCache } from 'lru-cache';
import type { z } from 'zod';
import { brokenLink, isLink, parseObject, type Link } from './chain.ts';
import { Findings, type Verification } from './report.ts';
import { hasValidSignature, isHandedOver, isSealable, SEAL_STREAM } from './seal.ts';

export type Readable = Pick<EventStore, 'read' | 'readAll'>;

/** The last seal that a ledger made, noted outside the store. Without it, seals cut from the end leave no trace. */
export interface SavedSeal {
  readonly seq: number;
  readonly hash: string;
  readonly at?: string | undefined;
}

export interface StoreTrust {
  /** Keys that may sign without a handover. Undefined takes the first seal's key on trust. */
  readonly trusted: readonly string[] | undefined;
  readonly savedSeal: SavedSeal | undefined;
  readonly onProgress?: (done: number, remaining: number | undefined) => void;
}

const PAGE = 1000;
const ERASABLE = /^(run|content|outcome|firing|(checkpoint-[\w.]+-)?(thread|memory|signal))-/;

/** One pass over the feed, in bounded memory: whatever has left the cache is read again from the store. */
export async function verifyStore(store: Readable, trust: StoreTrust): Promise<Verification> {
  const check = new StoreCheck(store, trust.trusted);
  let [after, done]: [Position | undefined, number] = [undefined, 0];
  for (let atEnd = false; !atEnd;) {
    const page = await store.readAll({ after, limit: PAGE });
    for (const record of page.records) await check.read(record);
    ({ position: after, atEnd } = page);
    trust.onProgress?.((done += page.passed), page.remaining);
  }
  return check.conclude(trust.savedSeal);
}

async function linkAt(store: Readable, stream: string, seq: number): Promise<Link | undefined> {
  const [json = ''] = await store.read(stream, seq, 1);
  const event = parseObject(json);
  return isLink(event) && event.seq === seq ? event : undefined;
}

export async function holdsSeal(store: Readable, { seq, hash }: SavedSeal): Promise<boolean> {
  return (await linkAt(store, SEAL_STREAM, seq))?.hash === hash;
}

class StoreCheck {
  readonly #store: Readable;
  readonly #trusted: readonly string[] | undefined;
  readonly #findings = new Findings();
  readonly #heads = new LRUCache<string, Head>({ max: 20_000 });
  /** How many sealable events there were up to each recent one, by its hash. */
  readonly #counts = new LRUCache<string, number>({ max: 200_000 });
  readonly #retiredKeys = new Set<string>();
  #events = 0;
  #seals = 0;
  #erased = 0;
  /** How many of the events that are still there the last seal covers. */
  #sealed = 0;
  #last: SealEvent | undefined;
  #isTrusted = false;

  constructor(store: Readable, trusted: readonly string[] | undefined) {
    this.#store = store;
    this.#trusted = trusted;
  }

  async read({ stream, revision, id, type, json }: FeedRecord): Promise<void> {
    const flaw = (what: string | undefined): void => this.#findings.add(stream, what);
    const event = parseObject(json);
    if (!isLink(event)) return flaw(`the record at ${revision} is not an event`);
    const named = isReceipt(json) || isStreamErased(json) ? await this.#erasedHead(stream, json) : undefined;
    const known =
      this.#heads.get(stream) ?? (revision > 0 ? await linkAt(this.#store, stream, revision - 1) : undefined);
    const head = named && named.seq !== known?.seq ? named : known;
    const filed = event.seq === revision && event['type'] === type && eventIdOf(event.hash) === id;
    flaw(
      brokenLink(event, stream, head ?? EMPTY_HEAD) ??
        (filed ? undefined : `event ${event.seq} is filed under another place, type or id`),
    );
    const { hash } = event;
    this.#heads.set(stream, { seq: event.seq, hash });
    for (const content of contentsOf(event)) {
      if (!(await this.#holdsContent(content, stream, revision)))
        flaw(`the content that event ${event.seq} refers to is missing or changed`);
    }
    if (isCheckpointStream(stream)) flaw(await flawInCheckpoint(this.#store, stream, json));
    if (isSealable(stream)) this.#counts.set(hash, ++this.#events);
    if (stream === SEAL_STREAM) await this.#readSeal(event);
  }

  async conclude(savedSeal: SavedSeal | undefined): Promise<Verification> {
    const last = this.#last;
    if (savedSeal && !(await holdsSeal(this.#store, savedSeal))) {
      this.#findings.add(SEAL_STREAM, `seal ${savedSeal.seq} was made, but is no longer in the store`);
    }
    if (last && !this.#isTrusted) {
      this.#findings.add(
        SEAL_STREAM,
        `seal ${last.seq} was signed by ${last.publicKey}, which is not a trusted key`,
      );
    }
    const unsealed = Math.max(0, this.#events - this.#sealed);
    return this.#findings.conclude(last, {
      events: this.#events,
      unsealed,
      erased: this.#erased,
      seals: this.#seals,
      pinned: this.#trusted !== undefined,
    });
  }

  async #readSeal(event: Link): Promise<void> {
    const seal = sealEvent.safeParse(event).data;
    if (seal === undefined || !hasValidSignature(seal)) {
      return this.#findings.add(SEAL_STREAM, `seal ${event.seq} was changed: its signature does not match`);
    }
    this.#followKey(seal);
    for (const [stream, seq, hash] of seal.heads) {
      const known = this.#heads.get(stream);
      const found = known?.seq === seq ? known : await linkAt(this.#store, stream, seq);
      if (found === undefined && (await this.#wasErased(stream, seq, hash))) continue;
      if (found === undefined)
        this.#findings.add(stream, `seal ${seal.seq} covers events 0 to ${seq}, but event ${seq} is gone`);
      else if (found.hash !== hash)
        this.#findings.add(stream, `event ${seq} is not the one that seal ${seal.seq} signed`);
    }
    const count = this.#counts.get(seal.reach.hash ?? '');
    if (count !== undefined && count > seal.reach.events) {
      this.#findings.add(
        SEAL_STREAM,
        `events were slipped in before seal ${seal.seq}: it counted ${seal.reach.events}, and there are ${count}`,
      );
    }
    this.#sealed = Math.min(seal.reach.events, count ?? this.#events);
    this.#seals++;
    this.#last = seal;
  }

  /** A trusted seal vouches for all before it through `prev`, so only the last one's standing counts. */
  #followKey(seal: SealEvent): void {
    const before = this.#last?.publicKey;
    if (before === seal.publicKey) return;
    if (this.#retiredKeys.has(seal.publicKey))
      this.#findings.add(SEAL_STREAM, `seal ${seal.seq} was signed by a retired key`);
    const inherited =
      before === undefined ? this.#trusted === undefined : this.#isTrusted && isHandedOver(seal, before);
    this.#isTrusted = inherited || (this.#trusted?.includes(seal.publicKey) ?? false);
    if (before !== undefined) this.#retiredKeys.add(before);
  }

  /** The head that a receipt or a marker names, where it stands first in place of deleted events. */
  async #erasedHead(stream: string, json: string): Promise<Head | undefined> {
    const schema: z.ZodType<RunReceipt | StreamErased> = stream.startsWith('run-')
      ? runReceipt
      : streamErased;
    const event = eventIn(schema, json);
    if (event === undefined || !ERASABLE.test(stream))
      this.#findings.add(stream, 'it is marked as erased in a way that no erasure does');
    else if ((await linkAt(this.#store, erasureStream(event.erasureId), 0)) === undefined)
      this.#findings.add(stream, `it names the erasure ${event.erasureId}, which the store does not hold`);
    if (event?.type === 'run_erased') this.#erased++;
    return event && { seq: event.seq - 1, hash: event.prev };
  }

  /** The next event names the hash of the last one that was deleted. Of those before it, nothing is left to compare. */
  async #wasErased(stream: string, seq: number, hash: string): Promise<boolean> {
    if (!(await isErasedAt(this.#store, stream, seq))) return false;
    const next = await linkAt(this.#store, stream, seq + 1);
    return next === undefined || next.prev === hash;
  }

  /** An erasure may take a value while this check is between its event and it. */
  async #holdsContent(hash: string, stream: string, seq: number): Promise<boolean> {
    try {
      await readContent(this.#store, hash);
      return true;
    } catch (error) {
      if (refusalKind(error) === 'unavailable') throw error;
      return isErasedAt(this.#store, stream, seq);
    }
  }
}
