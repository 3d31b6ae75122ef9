import { liveText, type LiveText, type RunEvent } from '@belay/contracts';

/** Past this, a reader that is behind goes without. The `reasoning` event brings the whole text anyway. */
const MOST_UNREAD = 64_000;
const PIECE_OVERHEAD = 100;

/** The live text that one event stream has not sent yet. */
export class TextBuffer {
  #pieces: LiveText[] = [];
  #size = 0;
  #answeredStep = 0;

  add(data: unknown): void {
    const piece = liveText.safeParse(data).data;
    if (piece === undefined || piece.step <= this.#answeredStep || this.#size > MOST_UNREAD) return;
    this.#keep(piece);
  }

  /**
   * `events` with each step's text just before its `reasoning`, and the text of a step in progress last. That text
   * is kept back if `more` events are stored already.
   */
  weaveInto(events: readonly RunEvent[], more = false): (RunEvent | LiveText)[] {
    const pieces = this.#pieces;
    [this.#pieces, this.#size] = [[], 0];
    const woven = events.flatMap((event): (RunEvent | LiveText)[] => {
      if (event.type !== 'reasoning') return [event];
      this.#answeredStep = event.step;
      return [...pieces.filter(({ step }) => step === event.step), event];
    });
    const inProgress = pieces.filter(({ step }) => step > this.#answeredStep);
    if (!more) return [...woven, ...inProgress];
    for (const piece of inProgress) this.#keep(piece);
    return woven;
  }

  #keep(piece: LiveText): void {
    this.#pieces.push(piece);
    this.#size += piece.text.length + PIECE_OVERHEAD;
  }
}
