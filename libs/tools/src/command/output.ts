/** Of each stream, this much of the start is kept and as much of the end, where a verdict usually is. */
export const KEPT_BYTES = 256 * 1024;
/** How far a cut moves to avoid splitting a word. Half a secret would no longer be recognised as one. */
const LONGEST_WORD = 4096;
const SPACE = 0x20;

const isGap = (byte: number): boolean => byte <= SPACE;

/** Collects a stream of any length in bounded memory. */
export class Output {
  #chunks: Buffer[] = [];
  #held = 0;
  #total = 0;

  add(chunk: Buffer): void {
    this.#chunks.push(chunk);
    this.#held += chunk.length;
    this.#total += chunk.length;
    if (this.#held <= 8 * KEPT_BYTES) return;
    const all = Buffer.concat(this.#chunks);
    this.#chunks = [all.subarray(0, KEPT_BYTES), all.subarray(-KEPT_BYTES)];
    this.#held = 2 * KEPT_BYTES;
  }

  get text(): string {
    const all = Buffer.concat(this.#chunks);
    if (this.#total <= 2 * KEPT_BYTES) return all.toString();
    const [start, end] = [all.subarray(0, KEPT_BYTES), all.subarray(-KEPT_BYTES)];
    const head = start.subarray(
      0,
      KEPT_BYTES - LONGEST_WORD + start.subarray(-LONGEST_WORD).findLastIndex(isGap) + 1,
    );
    const gap = end.subarray(0, LONGEST_WORD).findIndex(isGap);
    const tail = end.subarray(gap === -1 ? LONGEST_WORD : gap + 1);
    const left = this.#total - head.length - tail.length;
    return `${head.toString()}\n[${left} bytes are left out here.]\n${tail.toString()}`;
  }
}
