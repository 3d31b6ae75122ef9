import { clearScreenDown, createInterface, cursorTo, moveCursor, type Interface } from 'node:readline';
import { Writable } from 'node:stream';

/** The lines of standard input. One reader lasts the whole chat, so that nothing typed or pasted ahead is lost. */
export class Keyboard {
  readonly #reader: Interface;
  readonly #lines: string[] = [];
  #hasEnded = false;
  #prompt: string | undefined;
  #wake: (() => void) | undefined;

  /** Only a terminal gets prompts. It hands over Ctrl-C as a key, and sends no signal. */
  constructor(
    readonly isTerminal: boolean,
    onCtrlC: () => void,
  ) {
    const output = isTerminal ? this.#echo() : undefined;
    this.#reader = createInterface({ input: process.stdin, output, terminal: isTerminal })
      .on('SIGINT', onCtrlC)
      .on('line', (line) => {
        this.#lines.push(line);
        this.#prompt = undefined;
        if (!isTerminal) this.#reader.pause();
        this.#wake?.();
      })
      .on('close', () => {
        this.#hasEnded = true;
        this.#wake?.();
      });
  }

  /** Whether the next line was entered before anything asked for it. */
  get isAhead(): boolean {
    return this.#lines.length > 0;
  }

  /** The next line, or null at the end of the input. Undefined after `ms`, and the prompt then stays. */
  async read(prompt: string, ms: number): Promise<string | null | undefined> {
    if (!this.isAhead && !this.#hasEnded) {
      this.#showPrompt(prompt);
      this.#reader.resume();
      await new Promise<void>((resolve) => {
        const timer = setTimeout(resolve, ms);
        this.#wake = (): void => resolve(clearTimeout(timer));
      });
    }
    return this.#lines.shift() ?? (this.#hasEnded ? null : undefined);
  }

  /** Makes room for output. What was typed comes back with the next prompt. */
  hidePrompt(): void {
    if (this.#prompt === undefined) return;
    this.#prompt = undefined;
    moveCursor(process.stdout, 0, -this.#reader.getCursorPos().rows);
    cursorTo(process.stdout, 0);
    clearScreenDown(process.stdout);
  }

  close(): void {
    this.hidePrompt();
    this.#reader.close();
  }

  #showPrompt(prompt: string): void {
    if (!this.isTerminal || this.#prompt === prompt) return;
    this.hidePrompt();
    this.#prompt = prompt;
    // The reader takes itself to be on the screen still, and goes up by the rows that it had.
    process.stdout.write('\n'.repeat(this.#reader.getCursorPos().rows));
    this.#reader.setPrompt(prompt);
    this.#reader.prompt(true);
  }

  /** Keys that are pressed during an answer would otherwise appear in the middle of it. */
  #echo(): Writable {
    const echo = new Writable({
      write: (bytes: Buffer, _encoding, done): void => {
        if (this.#prompt !== undefined) process.stdout.write(bytes);
        done();
      },
    });
    return Object.defineProperty(echo, 'columns', { get: () => process.stdout.columns });
  }
}
