import { randomUUID } from 'node:crypto';
import { createReadStream, openSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** A list of any length, kept on disk until it is time to print it. */
export class Spool {
  length = 0;
  readonly #separator: string;
  readonly #file: number;

  constructor(separator: string) {
    this.#separator = separator;
    const path = join(tmpdir(), `belay-${randomUUID()}`);
    this.#file = openSync(path, 'wx+', 0o600);
    // Without a name it goes when the process does, however that ends.
    rmSync(path);
  }

  /** The caller has made foreign text safe. */
  add(item: string): void {
    writeFileSync(this.#file, this.length++ === 0 ? item : this.#separator + item);
  }

  /** Writes the items to stdout, no faster than its reader takes them, and closes the spool. */
  async print(): Promise<void> {
    const chunks: AsyncIterable<Buffer> = createReadStream('', { fd: this.#file, start: 0 });
    for await (const chunk of chunks) await new Promise((resolve) => process.stdout.write(chunk, resolve));
  }
}
