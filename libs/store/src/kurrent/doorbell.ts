import type { Link } from './link.ts';
import { subscribe, type ReadCall } from './reads.ts';
import type { Reply } from './wire.ts';

/** How long the log must have been still before listening is worth a call. */
const CALM_MS = 500;

/**
 * Hears of the next commit while the log is still. Its subscription ends with the first event, since under load it
 * would bring every event a second time.
 */
export class Doorbell {
  readonly #link: Link;
  #listening: AbortController | undefined;
  #spell: number | undefined;
  #spells = 0;
  #rangAt = performance.now();

  constructor(link: Link) {
    this.#link = link;
  }

  quietSpell(): number | undefined {
    if (this.#listening === undefined && performance.now() - this.#rangAt >= CALM_MS) void this.#listen();
    return this.#spell;
  }

  ring(): void {
    this.#rangAt = performance.now();
    this.#listening?.abort();
    this.#listening = this.#spell = undefined;
  }

  async #listen(): Promise<void> {
    const { signal } = (this.#listening = new AbortController());
    const ring = (): void => (signal.aborted ? undefined : this.ring());
    const watch = (call: ReadCall): void => {
      call.on('error', ring).on('end', ring);
      call.on('data', ({ confirmation, found }: Reply) => {
        if (found) ring();
        else if (confirmation && !signal.aborted) this.#spell = ++this.#spells;
      });
      if (signal.aborted) call.cancel();
      else signal.addEventListener('abort', () => call.cancel());
    };
    // Without a spell the loops read again, and they report what is wrong.
    await this.#link.run((session) => subscribe(session).then(watch)).catch(ring);
  }
}
