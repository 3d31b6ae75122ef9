// Reasoning that a server has left in a reply's text. It ends with `</think>`, and starts with `<think>` unless the
// chat template put that tag in the prompt.
import { jsonIn, type ModelReply } from '@belay/contracts';

const [OPEN, CLOSE] = ['<think>', '</think>'];
const QUOTED = /["'`]<\/think>["'`]/;
/** In brackets, in bold, within a sentence or before its punctuation. */
const IN_PROSE = /([(“「]|\s\*\*)<\/think>|[\p{L},:] <\/think>( \p{Ll}|$)|<\/think>[.,;:?)。，、）]/u;
/** How far on each side of a tag those two look. */
const REACH = 3;
/** Each is judged by all of the text before it. */
const MOST_TAGS = 16;
/** Their templates open the tag themselves. */
const OPENS_IN_PROMPT = /\br1\b|qwq|thinking/i;
/** These serve no such model. */
const MAKERS = /(^|\.)(api\.openai\.com|api\.anthropic\.com|generativelanguage\.googleapis\.com)$/;

/** Whether a model's replies start inside the tag. Nothing in a stream says so until the reasoning has gone by. */
export interface Habit {
  readonly canStartInside: boolean;
  startsInside: boolean;
}

export function habitOf(model: string, host: string): Habit {
  const canStartInside = !MAKERS.test(host);
  return { canStartInside, startsInside: canStartInside && OPENS_IN_PROMPT.test(model) };
}

interface Parts {
  readonly thinking: string;
  readonly text: string;
}

function partsOf({ text: whole, thinking, finish }: ModelReply, habit: Habit): Parts | undefined {
  const text = whole.trim();
  const isOpened = text.startsWith(OPEN);
  // A server that gives the reasoning apart has found its end already, though it may leave the tag behind.
  if (!isOpened && !text.startsWith(CLOSE) && (thinking || !habit.canStartInside)) return undefined;
  const isInside = isOpened || habit.startsInside;
  const tags = tagsIn(text, isInside ? MOST_TAGS : 1);
  let end = tags.find((at) => !isMention(text, at));
  if (isInside && finish === 'length') end ??= text.length;
  if (isOpened) end ??= tags[0] ?? text.length;
  if (end === undefined) return undefined;
  return { thinking: text.slice(isOpened ? OPEN.length : 0, end).trim(), text: after(whole, end) };
}

function tagsIn(text: string, most: number): number[] {
  const found: number[] = [];
  for (let at = text.indexOf(CLOSE); at !== -1 && found.length < most; at = text.indexOf(CLOSE, at + 1))
    found.push(at);
  return found;
}

/** `at` is counted from the first character that is not blank. */
function after(text: string, at: number): string {
  return text
    .trimStart()
    .slice(at + CLOSE.length)
    .trimStart();
}

/** Reasoning may quote the tag. An answer may also speak of it in code, within a sentence or in JSON. */
function isMention(text: string, at: number): boolean {
  const around = text.slice(Math.max(0, at - REACH), at + CLOSE.length + REACH);
  if (text.startsWith(OPEN)) return QUOTED.test(around);
  const before = text.slice(0, at);
  const isInCode = before.split('```').length % 2 === 0 || before.endsWith('`');
  const isSpokenOf = before.includes(OPEN) || QUOTED.test(around) || IN_PROSE.test(around);
  return isInCode || isSpokenOf || jsonIn(text) !== undefined;
}

/** Passes on the answer of one reply as it arrives, and holds the reasoning back. */
export class ThinkFilter {
  readonly #habit: Habit;
  readonly #show: (text: string) => void;
  /** A reply that is `unclear` is held until it is whole. */
  #phase: 'undecided' | 'thinking' | 'unclear' | 'closed' | 'answering';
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
    this.#recent = this.#recent.slice(-CLOSE.length - REACH) + piece;
    if (this.#phase === 'undecided' && piece.trim() !== '') this.#readOpening();
    if (this.#phase === 'thinking' && this.#recent.slice(0, -REACH).includes(CLOSE)) this.#readClose();
  }

  /** The whole reply, with its reasoning moved from `text` to `thinking`. */
  end(reply: ModelReply): ModelReply {
    const parts = partsOf(reply, this.#habit);
    // Reasoning that was cut off has no tag at all, and so shows nothing of the habit.
    const isCutOff = reply.finish === 'length' && !reply.text.includes(CLOSE);
    if (reply.text !== '' && !isCutOff)
      this.#habit.startsInside =
        parts !== undefined && !reply.thinking && !reply.text.trimStart().startsWith(OPEN);
    const text = parts?.text ?? reply.text;
    if (this.#phase !== 'answering') this.#answer(text);
    const thinking = [reply.thinking, parts?.thinking].filter(Boolean).join('\n\n');
    return { ...reply, text, ...(thinking !== '' && { thinking }) };
  }

  #readOpening(): void {
    const opening = this.#held.trimStart();
    if (opening.startsWith(OPEN) || opening.startsWith(CLOSE)) this.#phase = 'thinking';
    else if (this.#habit.canStartInside && opening.includes(CLOSE)) this.#phase = 'unclear';
    else if (!OPEN.startsWith(opening) && !CLOSE.startsWith(opening)) this.#answer(this.#held);
  }

  #readClose(): void {
    const text = this.#held.trimStart();
    const at = text.indexOf(CLOSE);
    if (isMention(text, at)) this.#phase = 'unclear';
    else this.#answer(after(text, at));
  }

  #answer(text: string): void {
    this.#phase = text === '' ? 'closed' : 'answering';
    if (text !== '') this.#show(text);
  }
}
