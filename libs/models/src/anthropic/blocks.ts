// Collects a message's content blocks, whole or in pieces, and turns them into a reply.
import { LIMITS, type Json, type JsonObject, type ModelCall, type ModelReply } from '@belay/contracts';
import { argumentsFromText, argumentsFromValue, type Arguments } from '../arguments.ts';
import { tooManyCalls } from '../problem.ts';
import type { ToolNames } from '../tool-names.ts';
import type { WireBlock, WireDelta } from './wire.ts';

/** The field of `echo` that lists a turn's blocks in order. A call is only a placeholder there. */
export const ECHOED_BLOCKS = 'anthropic_blocks';

interface Draft {
  readonly type: string;
  readonly id: string;
  readonly name: string;
  /** Those that the block began with. A stream sends them afterwards, as `text`. */
  readonly args: Arguments;
  /** The words, the thought, the redacted thought or the arguments. */
  text: string;
  signature: string;
}

export class BlockDrafts {
  readonly #drafts: Draft[] = [];
  readonly #keep: (value: Json) => void;
  readonly #onText: (text: string) => void;
  readonly #byIndex = new Map<number | undefined, Draft>();
  #calls = 0;

  /** `keep` is told of everything that is held on to, and throws if that is too much. */
  constructor(keep: (value: Json) => void, onText: (text: string) => void) {
    this.#keep = keep;
    this.#onText = onText;
  }

  start(index: number | undefined, { type, id, name, input, data, ...block }: WireBlock): void {
    if (type === 'tool_use' && ++this.#calls > LIMITS.callsPerStep) throw tooManyCalls();
    const args = argumentsFromValue(input ?? {});
    const draft = { type, id: id ?? '', name: name ?? '', args, text: '', signature: '' };
    this.#keep([type, draft.id, draft.name, args.args]);
    this.#drafts.push(draft);
    this.#byIndex.set(index, draft);
    this.extend(index, { ...block, text: block.text ?? data });
  }

  extend(index: number | undefined, delta: WireDelta): void {
    const draft = this.#byIndex.get(index);
    if (draft === undefined) return;
    const piece = delta.text ?? delta.thinking ?? delta.partial_json ?? '';
    const signature = delta.signature ?? '';
    this.#keep(piece + signature);
    draft.text += piece;
    draft.signature += signature;
    if (draft.type === 'text' && piece !== '') this.#onText(piece);
  }

  finish(names: ToolNames): Omit<ModelReply, 'finish'> {
    const ofType = (wanted: string): Draft[] => this.#drafts.filter(({ type }) => type === wanted);
    const thoughts = ofType('thinking').filter(({ text }) => text !== '');
    const isSigned = this.#drafts.some(({ type, signature }) => type === 'redacted_thinking' || signature);
    return {
      text: ofType('text').reduce((all, { text }) => all + text, ''),
      ...(thoughts.length > 0 && { thinking: thoughts.map(({ text }) => text).join('\n\n') }),
      calls: ofType('tool_use').map((draft) => callOf(draft, names)),
      ...(isSigned && { echo: { [ECHOED_BLOCKS]: this.#drafts.flatMap(echoOf) } }),
    };
  }
}

function callOf({ id, name, args, text }: Draft, names: ToolNames): ModelCall {
  return {
    tool: names.real(name),
    ...(text.trim() === '' ? args : argumentsFromText(text)),
    ...(id !== '' && { providerId: id }),
  };
}

/** The API refuses blank text, and thinking that was cut off before its signature. */
function echoOf({ type, text, signature }: Draft): JsonObject[] {
  if (type === 'tool_use') return [{ type }];
  if (type === 'redacted_thinking') return [{ type, data: text }];
  if (type === 'thinking' && signature !== '') return [{ type, thinking: text, signature }];
  return type === 'text' && text.trim() !== '' ? [{ type, text }] : [];
}
