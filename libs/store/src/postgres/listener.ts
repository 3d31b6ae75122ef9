import { setTimeout as sleep } from 'node:timers/promises';
import type { Connection } from './connection.ts';
import type { Link } from './link.ts';

/** Silence may also mean that the server is cut off, so it is asked this often whether it is there. */
const PING_MS = 2000;

/** Hears of every commit, on a connection of its own. It begins when first asked, and ends with the link. */
export class Listener {
  readonly #link: Link;
  readonly #channel: string;
  #state: 'off' | 'starting' | 'on' | 'pooled' = 'off';
  #lost: AbortSignal | undefined;
  #spell = 0;

  constructor(link: Link, channel: string) {
    this.#link = link;
    this.#channel = channel;
  }

  quietSpell(): number | undefined {
    if (this.#state === 'off') void this.#start();
    return this.#state === 'on' && !this.#lost?.aborted ? this.#spell : undefined;
  }

  noteCommit(): void {
    this.#spell += 1;
  }

  async #start(): Promise<void> {
    this.#state = 'starting';
    try {
      await this.#link.use((connection, lost) => this.#listen(connection, lost));
      this.#state = 'pooled';
    } catch {
      // Its callers now read for themselves, and report whatever is wrong.
      this.#state = 'off';
    }
  }

  /** Returns only behind a pooler, which would accept LISTEN and then lend the session to another client. */
  async #listen(connection: Connection, lost: AbortSignal): Promise<void> {
    if (!(await connection.isDirect())) return;
    this.#lost = lost;
    lost.addEventListener('abort', () => connection.close());
    connection.onNotification(() => this.noteCommit());
    await connection.query(`LISTEN ${this.#channel}`);
    this.noteCommit();
    this.#state = 'on';
    for (;;) {
      await sleep(PING_MS, undefined, { signal: lost });
      await connection.query('SELECT');
    }
  }
}
