// A model's reasoning, and the fields that its provider wants back on the next request. Only fields known to be
// wanted are kept: a strict server refuses a request that holds any it does not know, even its own.
import { isJsonObject, type Json, type JsonObject } from '@belay/contracts';
import type { WireCall, WireMessage } from './wire.ts';

/** The field that grows as each type of OpenRouter's `reasoning_details` streams in. */
const GROWING_FIELD = new Map<Json | undefined, string>([
  ['reasoning.text', 'text'],
  ['reasoning.summary', 'summary'],
]);

/** Gemini's signatures, which come whole, on a message or on a call. */
export function signaturesIn(source: WireMessage | WireCall): [string, Json][] {
  return (['extra_content', 'thought_signature'] as const).flatMap((field): [string, Json][] => {
    const value = source[field];
    return value ? [[field, value]] : [];
  });
}

export class ReasoningDraft {
  readonly #keep: (value: Json) => void;
  readonly #signatures: JsonObject = {};
  readonly #details: JsonObject[] = [];
  readonly #parts: JsonObject[] = [];
  #reasoning = '';
  /** DeepSeek wants it back even when it is empty, so empty and absent differ. */
  #content: string | undefined;

  constructor(keep: (value: Json) => void) {
    this.#keep = keep;
  }

  add(message: WireMessage, whole: boolean): void {
    if (message.reasoning) {
      this.#keep(message.reasoning);
      this.#reasoning += message.reasoning;
    }
    if (typeof message.reasoning_content === 'string') {
      this.#keep(message.reasoning_content);
      this.#content = (this.#content ?? '') + message.reasoning_content;
    }
    for (const [field, value] of signaturesIn(message)) {
      this.#keep(value);
      this.#signatures[field] = value;
    }
    for (const detail of message.reasoning_details ?? []) this.#addDetail(detail, whole);
    for (const part of Array.isArray(message.content) ? message.content : []) {
      if (part.type === 'thinking') this.#addPart(part, whole);
    }
  }

  get thinking(): string {
    return this.#content || this.#reasoning || this.#parts.map(thoughtIn).join('');
  }

  /**
   * `content` holds Mistral's thinking parts, which go back in front of the text. vLLM's plain `reasoning` goes back
   * if `withPlain`, unless another field holds the same thought.
   */
  echo(withPlain: boolean): JsonObject {
    const isOnlyPlain = this.#reasoning !== '' && !this.#content && this.#details.length === 0;
    return {
      ...(withPlain && isOnlyPlain && { reasoning: this.#reasoning }),
      ...(this.#content !== undefined && { reasoning_content: this.#content }),
      ...(this.#details.length > 0 && { reasoning_details: this.#details }),
      ...(this.#parts.length > 0 && { content: this.#parts }),
      ...this.#signatures,
    };
  }

  #addDetail(detail: JsonObject, whole: boolean): void {
    const last = this.#details.at(-1);
    const field = GROWING_FIELD.get(detail.type);
    if (whole || field === undefined || last === undefined || !continuesDetail(detail, last)) {
      this.#keep(detail);
      this.#details.push(detail);
      return;
    }
    const piece = textOf(detail[field]);
    // The signature comes last, in a piece of its own, and may replace an empty one.
    const late = Object.entries(detail).filter(([key, value]) => key !== field && value && !last[key]);
    this.#keep(piece);
    if (late.length > 0) this.#keep(Object.fromEntries(late));
    this.#details.splice(-1, 1, {
      ...last,
      ...Object.fromEntries(late),
      [field]: textOf(last[field]) + piece,
    });
  }

  #addPart(part: JsonObject, whole: boolean): void {
    const last = this.#parts.at(-1);
    if (whole || last === undefined || last.signature) {
      this.#keep(part);
      this.#parts.push(part);
      return;
    }
    const { type: _type, thinking: _thinking, ...late } = part;
    this.#keep(thoughtIn(part));
    if (Object.keys(late).length > 0) this.#keep(late);
    const thinking = [{ type: 'text', text: thoughtIn(last) + thoughtIn(part) }];
    this.#parts.splice(-1, 1, { ...last, ...late, thinking });
  }
}

/** A signature closes its block: it would not cover text that was added afterwards. */
function continuesDetail(detail: JsonObject, last: JsonObject): boolean {
  const sameId = !detail.id || !last.id || detail.id === last.id;
  const sameSignature = !last.signature || detail.signature === last.signature;
  return detail.type === last.type && detail.index === last.index && sameId && sameSignature;
}

function thoughtIn({ thinking }: JsonObject): string {
  if (!Array.isArray(thinking)) return textOf(thinking);
  return thinking.reduce<string>((text, item) => text + (isJsonObject(item) ? textOf(item.text) : ''), '');
}

export function textOf(value: Json | undefined): string {
  return typeof value === 'string' ? value : '';
}
