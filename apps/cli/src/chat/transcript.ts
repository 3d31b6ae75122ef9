import type { Confirmation, Turn } from '@belay/contracts';
import { safeJson, safeLine, safeText } from '../terminal/safe-text.ts';
import { paint } from '../terminal/style.ts';

export const YOU = 'you> ';
/** Only Belay's own lines start at the margin, so that no text can pass for one. */
const INDENT = '\n  ';

const CALLS: Readonly<Record<Confirmation['state'], string>> = {
  asked: 'needs your confirmation',
  declined: 'was declined',
  withdrawn: 'was not confirmed',
  pending: 'is confirmed, and pending',
  made: 'was made',
  failed: 'was not made',
  unknown: 'may or may not have been made',
};

const TURNS: Readonly<Partial<Record<Turn['status'], string>>> = {
  waiting: 'This turn waits, and later messages wait behind it.',
  handed_off: 'The agent has handed off.',
  cancelled: 'This turn was cancelled.',
  stopped: 'This turn was stopped.',
  failed: 'This turn failed.',
};

/** Writes a conversation as it grows. Its parts may be given any number of times, and each is written once. */
export class Transcript {
  /** By run, what has been written of each part. */
  readonly #written = new Map<string, Map<string, string>>();
  /** The text whose line has not been ended. */
  #open: string | undefined;

  constructor(
    private readonly agent: string,
    private readonly write: (text: string) => void,
  ) {}

  /** The latest turns. Earlier ones are forgotten, and must not be given again. */
  show(turns: readonly Turn[]): void {
    for (const runId of this.#written.keys())
      if (!turns.some((turn) => turn.runId === runId)) this.#written.delete(runId);
    for (const turn of turns) this.#showTurn(turn);
  }

  /** The message of this turn is on the screen already, as it was typed. */
  skipMessage(runId: string): void {
    this.#partsOf(runId).set('message', '');
  }

  /** All that the model has written so far of the turn's text number `index`. */
  text(runId: string, index: number, soFar: string): void {
    const parts = this.#partsOf(runId);
    // The other half of a character, or of a line break, may be on its way.
    const text = soFar.replace(/\p{Cs}$/u, '').trimEnd();
    if (parts.has(`logged ${index}`) || (parts.get(`text ${index}`) ?? '').startsWith(text)) return;
    this.#extend(runId, index, text);
  }

  endLine(): void {
    if (this.#open !== undefined) this.write('\n');
    this.#open = undefined;
  }

  #extend(runId: string, index: number, text: string): void {
    const [parts, key] = [this.#partsOf(runId), `text ${index}`];
    const written = parts.get(key) ?? '';
    if (written === text) return;
    // A terminal cannot take words back, so an attempt that says something else starts anew.
    const goesOn = this.#open === runId + key && text.startsWith(written);
    if (!goesOn) {
      this.endLine();
      this.write(paint('bold', `${safeLine(this.agent)}> `));
    }
    this.write(indented(goesOn ? text.slice(written.length) : text));
    parts.set(key, text);
    this.#open = runId + key;
  }

  #showTurn({ runId, message, reply, status }: Turn): void {
    if (message) {
      const files = message.attachments.map(({ name, mediaType }) => `[${name ?? mediaType}]`);
      const said = indented([message.text, ...files].join(' ').trim());
      this.#once(runId, 'message', paint('bold', YOU) + said);
    }
    let index = 0;
    for (const part of reply) {
      if (part.type === 'text') {
        this.#partsOf(runId).set(`logged ${index}`, '');
        this.#extend(runId, index++, part.text);
      } else this.#once(runId, `${part.approvalId} ${part.state}`, describeCall(part));
    }
    const note = TURNS[status];
    if (note) this.#once(runId, status, paint('dim', `* ${note}`));
  }

  #once(runId: string, key: string, line: string): void {
    const parts = this.#partsOf(runId);
    if (parts.has(key)) return;
    parts.set(key, '');
    this.endLine();
    this.write(`${line}\n`);
  }

  #partsOf(runId: string): Map<string, string> {
    const parts = this.#written.get(runId) ?? new Map<string, string>();
    this.#written.set(runId, parts);
    return parts;
  }
}

/** The arguments are never shortened: whoever confirms must see all that they confirm. */
function describeCall({ tool, args, state }: Confirmation): string {
  return paint(
    state === 'asked' ? 'yellow' : 'dim',
    `* ${safeLine(tool)} ${safeJson(args)} ${CALLS[state]}.`,
  );
}

function indented(text: string): string {
  return safeText(text).replaceAll('\n', INDENT);
}
