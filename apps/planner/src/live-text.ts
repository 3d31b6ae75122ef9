import { head, TOPICS, type LiveText } from '@belay/contracts';
import type { Platform } from '@belay/service';

const EVERY_MS = 50;
const PIECE_LENGTH = 16_000;

/** Broadcasts a reply's text as it arrives: the first of it at once, then in pieces a few times a second. */
export class LiveTextSender {
  readonly #platform: Platform;
  readonly #call: Pick<LiveText, 'runId' | 'step' | 'attempt'>;
  #unsent = '';
  #offset = 0;
  #cancelPause: (() => void) | undefined;

  constructor(platform: Platform, { runId, step, attempt }: Pick<LiveText, 'runId' | 'step' | 'attempt'>) {
    this.#platform = platform;
    this.#call = { runId, step, attempt };
  }

  add(text: string): void {
    this.#unsent += text;
    if (this.#cancelPause === undefined) this.#sendAndPause();
  }

  end(): void {
    this.#cancelPause?.();
    this.#send();
  }

  #sendAndPause(): void {
    this.#cancelPause =
      this.#unsent === '' ? undefined : this.#platform.clock.after(EVERY_MS, () => this.#sendAndPause());
    this.#send();
  }

  /** Half a surrogate pair stays behind, to go with its other half. */
  #send(): void {
    for (let text = head(this.#unsent, PIECE_LENGTH); text !== ''; text = head(this.#unsent, PIECE_LENGTH)) {
      const piece: LiveText = { type: 'text', ...this.#call, offset: this.#offset, text };
      this.#platform.bus.broadcast(TOPICS.text(this.#call.runId), piece);
      this.#offset += text.length;
      this.#unsent = this.#unsent.slice(text.length);
    }
  }
}
