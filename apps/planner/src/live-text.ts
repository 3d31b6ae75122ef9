import { head, textWanted, TOPICS, type LiveText } from '@belay/contracts';
import type { Platform } from '@belay/service';

const EVERY_MS = 50;
const PIECE_LENGTH = 16_000;

type Call = Pick<LiveText, 'runId' | 'step' | 'attempt'>;

/** The replies that this planner's models are writing. A reader who comes late can ask for the text so far. */
export class LiveTexts {
  readonly #platform: Platform;
  readonly #senders = new Map<string, LiveTextSender>();

  constructor(platform: Platform) {
    this.#platform = platform;
    platform.bus.listen(TOPICS.textWanted, (data) =>
      this.#senders.get(textWanted.safeParse(data).data?.runId ?? '')?.repeat(),
    );
  }

  /** Broadcasts the text that `write` reports, for as long as it runs. */
  async during<Result>(
    call: Call,
    write: (onText: (text: string) => void) => Promise<Result>,
  ): Promise<Result> {
    const sender = new LiveTextSender(this.#platform, call);
    this.#senders.set(call.runId, sender);
    try {
      return await write((text) => sender.add(text));
    } finally {
      sender.end();
      if (this.#senders.get(call.runId) === sender) this.#senders.delete(call.runId);
    }
  }
}

/** Broadcasts a reply's text as it arrives: the first of it at once, then in pieces a few times a second. */
class LiveTextSender {
  readonly #platform: Platform;
  readonly #call: Call;
  #unsent = '';
  #sent = '';
  #cancelPause: (() => void) | undefined;

  constructor(platform: Platform, { runId, step, attempt }: Call) {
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

  repeat(): void {
    this.#broadcast(TOPICS.textAgain(this.#call.runId), 0, this.#sent);
  }

  #sendAndPause(): void {
    this.#cancelPause =
      this.#unsent === '' ? undefined : this.#platform.clock.after(EVERY_MS, () => this.#sendAndPause());
    this.#send();
  }

  #send(): void {
    const length = this.#broadcast(TOPICS.text(this.#call.runId), this.#sent.length, this.#unsent);
    this.#sent += this.#unsent.slice(0, length);
    this.#unsent = this.#unsent.slice(length);
  }

  /** Gives the length that it sent. Half a surrogate pair stays behind, to go with its other half. */
  #broadcast(topic: string, offset: number, whole: string): number {
    let length = 0;
    for (let text = head(whole, PIECE_LENGTH); text !== ''; text = head(whole.slice(length), PIECE_LENGTH)) {
      const piece: LiveText = { type: 'text', ...this.#call, offset: offset + length, text };
      this.#platform.bus.broadcast(topic, piece);
      length += text.length;
    }
    return length;
  }
}
