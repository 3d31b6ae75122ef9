import {
  UnknownPositionError,
  type FeedPage,
  type FeedQuery,
  type FeedRecord,
  type Position,
} from '../event-store.ts';
import type { Link } from './link.ts';
import { PAGE_BYTES, scan, withoutTruncated, type Entry, type Scan } from './scan.ts';
import { Tail } from './tail.ts';
import type { Truncations } from './truncation.ts';

/** One read looks at no more events than this, whoever wrote them. */
const MOST_SCANNED = 4096;
const LEAST_SCANNED = 1024;

/** `$all`, filtered here. Readers near its end share what has been fetched, and one that is behind reads in bulk. */
export class Feed {
  readonly #link: Link;
  readonly #streamPrefix: string;
  readonly #truncations: Truncations;
  #tail: Tail | undefined;
  #hasTruncated = false;

  constructor(link: Link, streamPrefix: string, truncations: Truncations) {
    this.#truncations = truncations;
    this.#link = link;
    this.#streamPrefix = streamPrefix;
  }

  /** The next page must not come from memory alone. */
  noteTruncation(): void {
    this.#hasTruncated = true;
  }

  async page(query: FeedQuery): Promise<FeedPage> {
    const page = await this.#fromTail(query);
    if (page) return this.#tail?.isBehind === false ? page : this.#checked(page);
    const { after, types, limit } = query;
    const count = types ? MOST_SCANNED : Math.min(MOST_SCANNED, Math.max(LEAST_SCANNED, limit + 1));
    const scanned = await this.#scan(after, count);
    if (scanned === undefined)
      throw new UnknownPositionError(`This store has no position ${JSON.stringify(after)}.`);
    if (scanned.atEnd && this.#tail?.after(after, 0) === undefined)
      this.#tail = new Tail(after, scanned.entries, (from) => this.#scan(from, MOST_SCANNED));
    if (!scanned.atEnd) return this.#checked(pageOf(scanned, query));
    return pageOf({ entries: withoutTruncated(scanned.entries, scanned.entries), atEnd: true }, query);
  }

  /** A truncation comes later in the log than what it deletes, so a reader who is behind has to ask. */
  async #checked(page: FeedPage): Promise<FeedPage> {
    return { ...page, records: await this.#truncations.kept(page.records) };
  }

  async #fromTail(query: FeedQuery): Promise<FeedPage | undefined> {
    const tail = this.#tail;
    const inHand = tail?.after(query.after, MOST_SCANNED);
    if (tail === undefined || inHand === undefined) return undefined;
    const page = pageOf({ entries: inHand, atEnd: inHand.length < MOST_SCANNED }, query);
    if (!page.atEnd && query.after !== undefined && !this.#hasTruncated) return page;
    this.#hasTruncated = false;
    // Only the server can say that nothing more has been committed, or truncated before a reader begins.
    const grown = await tail.grow();
    if (grown === undefined && this.#tail === tail) this.#tail = undefined;
    const entries = grown && tail.after(query.after, MOST_SCANNED);
    return entries && pageOf({ entries, atEnd: grown.atEnd && entries.length < MOST_SCANNED }, query);
  }

  #scan(after: Position | undefined, count: number): Promise<Scan | undefined> {
    return this.#link.run((session) => scan(session, { streamPrefix: this.#streamPrefix, after, count }));
  }
}

function pageOf({ entries, atEnd }: Scan, { after, types, limit }: FeedQuery): FeedPage {
  const wanted = types && new Set(types);
  const records: FeedRecord[] = [];
  let last: Entry | undefined;
  let passed = 0;
  let bytes = 0;
  for (const entry of entries) {
    if (records.length === limit || bytes >= PAGE_BYTES) break;
    const { record } = (last = entry);
    if (record === undefined) continue;
    passed += 1;
    if (wanted?.has(record.type) === false) continue;
    records.push(record);
    bytes += record.json.length;
  }
  return { records, position: last?.position ?? after, atEnd: atEnd && last === entries.at(-1), passed };
}
