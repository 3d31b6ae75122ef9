import { LIMITS, type Json, type JsonObject, type ModelCall } from '@belay/contracts';
import { argumentsFromText, argumentsFromValue, type Arguments } from '../arguments.ts';
import { tooManyCalls } from '../problem.ts';
import type { ToolNames } from '../tool-names.ts';
import { signaturesIn } from './echo.ts';
import type { WireCall } from './wire.ts';

interface Draft {
  readonly index: number | undefined;
  id: string;
  name: string;
  text: string;
  /** Arguments that came as a JSON value, not as text. */
  parsed?: Arguments;
  echo: JsonObject;
}

/** Collects a reply's tool calls, whole or in pieces. */
export class CallDrafts {
  readonly #drafts: Draft[] = [];
  readonly #keep: (value: Json) => void;

  /** `keep` is told of everything that is held on to, and throws if that is too much. */
  constructor(keep: (value: Json) => void) {
    this.#keep = keep;
  }

  addWhole(call: WireCall): void {
    const draft = this.#start(call);
    this.#extend(draft, call);
    // In a piece, null only means that no arguments have come yet.
    if (call.function?.arguments === null) draft.parsed = argumentsFromValue(null);
  }

  addPiece(piece: WireCall): void {
    const index = piece.index ?? undefined;
    const current =
      index === undefined
        ? (this.#drafts.findLast((draft) => draft.id !== '' && draft.id === piece.id) ?? this.#drafts.at(-1))
        : this.#drafts.findLast((draft) => draft.index === index);
    this.#extend(current && !startsAnother(piece, current) ? current : this.#start(piece), piece);
  }

  finish(names: ToolNames): ModelCall[] {
    return this.#drafts.map(({ id, name, text, parsed, echo }) => ({
      tool: names.real(name),
      ...(text.trim() === '' && parsed ? parsed : argumentsFromText(text)),
      ...(id !== '' && { providerId: id }),
      ...(Object.keys(echo).length > 0 && { echo }),
    }));
  }

  #start({ index }: WireCall): Draft {
    if (this.#drafts.length === LIMITS.callsPerStep) throw tooManyCalls();
    const draft = { index: index ?? undefined, id: '', name: '', text: '', echo: {} };
    this.#drafts.push(draft);
    return draft;
  }

  #extend(draft: Draft, piece: WireCall): void {
    const { name, arguments: args } = piece.function ?? {};
    if (piece.id && draft.id === '') {
      this.#keep(piece.id);
      draft.id = piece.id;
    }
    if (name && name !== draft.name) {
      this.#keep(name);
      draft.name += name;
    }
    if (typeof args === 'string') {
      this.#keep(args);
      draft.text += args;
    } else if (args !== undefined && args !== null) {
      draft.parsed = argumentsFromValue(args);
      this.#keep(draft.parsed.args);
    }
    for (const [field, value] of signaturesIn(piece)) {
      this.#keep(value);
      draft.echo[field] = value;
    }
  }
}

/** `index` should tell calls apart, but some servers leave it out and others always send 0. */
function startsAnother(piece: WireCall, current: Draft): boolean {
  const { name, arguments: args } = piece.function ?? {};
  if (!name || current.name === '') return false;
  if (piece.id && current.id !== '') return piece.id !== current.id;
  if (typeof piece.index !== 'number') return true;
  const hadArguments = current.parsed !== undefined || current.text.trimEnd().endsWith('}');
  const opensArguments = typeof args !== 'string' || args.trimStart().startsWith('{');
  return hadArguments && (name !== current.name || (Boolean(args) && opensArguments));
}
