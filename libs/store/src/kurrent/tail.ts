import type { Position } from '../event-store.ts';
import { withoutTruncated, type Entry, type Scan } from './scan.ts';

type Fetch = (after: Position | undefined) => Promise<Scan | undefined>;

/** Enough for the seals, which read the log every few seconds. */
const MOST_BYTES = 32 * 1024 * 1024;
const ENTRY_OVERHEAD_BYTES = 200;

/** The latest stretch of `$all`, without a gap. */
export class Tail {
  readonly #fetch: Fetch;
  #entries: Entry[] = [];
  /** The position just before the first entry. */
  #start: Position | undefined;
  #bytes = 0;
  #isBehind = false;
  #growing: Promise<unknown> = Promise.resolve();
  #next: ReturnType<Fetch> | undefined;

  constructor(start: Position | undefined, entries: readonly Entry[], fetch: Fetch) {
    this.#start = start;
    this.#fetch = fetch;
    this.#add(entries);
  }

  /** Whether the log went on past the last read, and so may hold truncations that this stretch does not show. */
  get isBehind(): boolean {
    return this.#isBehind;
  }

  /** Up to `count` entries. Undefined if `position` is not in this stretch. */
  after(position: Position | undefined, count: number): Entry[] | undefined {
    const from = this.#entries.findLastIndex((entry) => entry.position === position) + 1;
    return from > 0 || position === this.#start ? this.#entries.slice(from, from + count) : undefined;
  }

  /**
   * Adds what a read that begins after this call finds. Callers who arrive together share it. Undefined if the server no
   * longer has this stretch.
   */
  grow(): ReturnType<Fetch> {
    if (this.#next) return this.#next;
    this.#next = this.#growing.then(async () => {
      this.#next = undefined;
      const scanned = await this.#fetch(this.#entries.at(-1)?.position ?? this.#start);
      this.#add(scanned?.entries ?? []);
      this.#isBehind = !scanned?.atEnd;
      return scanned;
    });
    this.#growing = this.#next.catch(() => {});
    return this.#next;
  }

  #add(entries: readonly Entry[]): void {
    this.#entries.push(...entries);
    for (const entry of entries) this.#bytes += weightOf(entry);
    if (entries.some(({ truncation }) => truncation)) {
      this.#entries = [...withoutTruncated(this.#entries, entries)];
      this.#bytes = this.#entries.reduce((sum, entry) => sum + weightOf(entry), 0);
    }
    if (this.#bytes <= MOST_BYTES) return;
    // Dropping an eighth at a time keeps the copying rare.
    const last = this.#entries.findIndex((entry) => (this.#bytes -= weightOf(entry)) <= (MOST_BYTES * 7) / 8);
    this.#start = this.#entries.splice(0, last + 1).at(-1)?.position;
  }
}

function weightOf({ record }: Entry): number {
  return ENTRY_OVERHEAD_BYTES + (record?.json.length ?? 0);
}
