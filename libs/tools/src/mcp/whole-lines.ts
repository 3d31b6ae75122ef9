/** Cuts a stream of bytes at the ends of its lines. No string or number of JSON spans two. */
export class WholeLines {
  #held: Uint8Array[] = [];
  #heldBytes = 0;

  /** The size of the line that has not ended yet. */
  get heldBytes(): number {
    return this.#heldBytes;
  }

  /** The lines that `chunk` completes, with their ends. */
  add(chunk: Uint8Array): string {
    const end = chunk.lastIndexOf('\n'.charCodeAt(0)) + 1;
    if (end > 0) this.#held.push(chunk.subarray(0, end));
    const lines = end > 0 ? this.flush() : '';
    this.#held.push(chunk.subarray(end));
    this.#heldBytes += chunk.length - end;
    return lines;
  }

  flush(): string {
    const text = Buffer.concat(this.#held).toString();
    this.#held = [];
    this.#heldBytes = 0;
    return text;
  }
}
