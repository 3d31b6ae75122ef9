// Reasoning that a server has left in a reply's text. It ends with `</think>`, and starts with `<think>` unless the
// chat template put that tag in the prompt.
import { jsonIn, type ModelReply } from '@belay/contracts';

const [OPEN, CLOSE] = ['<think>', '</think>'];
const QUOTED = /["'`]<\/think>["'`]|[\p{L},:] <\/think>( \p{Ll}|[.,;])/u;
/** Their templates open the tag themselves. */
const OPENS_IN_PROMPT = /\br1\b|qwq|thinking/i;

interface Parts {
  readonly thinking: string;
  readonly text: string;
}

function partsOf(whole: string): Parts | undefined {
  const text = whole.trimStart();
  const isOpened = text.startsWith(OPEN);
  const end = text.indexOf(CLOSE);
  if (end === -1) return isOpened ? { thinking: text.slice(OPEN.length).trim(), text: '' } : undefined;
  if (!isOpened && isMention(text, end)) return undefined;
  return {
    thinking: text.slice(isOpened ? OPEN.length : 0, end).trim(),
    text: text.slice(end + CLOSE.length).trimStart(),
  };
}

/** An answer may speak of the tag: in code, in quotes, within a sentence or in JSON. */
function isMention(text: string, at: number): boolean {
  const before = text.slice(0, at);
  const isInCode = before.split('```').length % 2 === 0 || before.endsWith('`');
  const around = text.slice(Math.max(0, at - 2), at + CLOSE.length + 2);
  return isInCode || before.includes(OPEN) || QUOTED.test(around) || jsonIn(text) !== undefined;
}

/** Whether a model's replies start inside the tag. Nothing in a stream says so until the reasoning has gone by. */
export interface Habit {
  startsInside: boolean;
}

export function habitOf(model: string): Habit {
  return { startsInside: OPENS_IN_PROMPT.test(model) };
}

/** Passes on the answer of one reply as it arrives, and holds the reasoning back. */
export class ThinkFilter {
  readonly #habit: Habit;
  readonly #show: (text: string) => void;
  #phase: 'undecided' | 'thinking' | 'closed' | 'answering';
  #held = '';
  /** The end of what is held, since a tag may come in pieces. */
  #recent = '';

  constructor(habit: Habit, show: (text: string) => void) {
    this.#habit = habit;
    this.#show = show;
    this.#phase = habit.startsInside ? 'thinking' : 'undecided';
  }

  push(piece: string): void {
    if (this.#phase === 'answering') return this.#show(piece);
    if (this.#phase === 'closed') return this.#answer(piece.trimStart());
    this.#held += piece;
    this.#recent = this.#recent.slice(1 - CLOSE.length) + piece;
    if (this.#recent.includes(CLOSE)) return this.#answer(partsOf(this.#held)?.text ?? this.#held);
    if (this.#phase === 'thinking' || piece.trim() === '') return;
    const opening = this.#held.trimStart();
    if (opening.startsWith(OPEN)) this.#phase = 'thinking';
    else if (!OPEN.startsWith(opening)) this.#answer(this.#held);
  }

  /** The whole reply, with its reasoning moved from `text` to `thinking`. */
  end(reply: ModelReply): ModelReply {
    const parts = partsOf(reply.text);
    // Reasoning that was cut off has no tag at all, and so shows nothing of the habit.
    const isCutOff = parts === undefined && reply.finish === 'length';
    if (reply.text !== '' && !isCutOff)
      this.#habit.startsInside = parts !== undefined && !reply.text.trimStart().startsWith(OPEN);
    const text = parts?.text ?? reply.text;
    if (this.#phase !== 'answering') this.#answer(text);
    const thinking = [reply.thinking, parts?.thinking].filter(Boolean).join('\n\n');
    return { ...reply, text, ...(thinking !== '' && { thinking }) };
  }

  #answer(text: string): void {
    this.#phase = text === '' ? 'closed' : 'answering';
    if (text !== '') this.#show(text);
  }
}
