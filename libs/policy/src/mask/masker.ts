import { messageOf, sha256, type Json, type JsonObject, type Privacy } from '@belay/contracts';
import { RE2JS } from 're2js';
import { findCardNumbers } from './card-number.ts';
import { findEmails, mailboxOf } from './email.ts';
import { findIbans } from './iban.ts';
import { placeholdersIn, tagIn, tagOf, type Find } from './placeholder.ts';

export type Mask = NonNullable<Privacy['mask']>;

interface Rule {
  readonly name: string;
  readonly find: (text: string, label: string) => Find[];
}
type Named = Find & { readonly name: string };

const BUILT_IN = new Map<string, Rule['find']>([
  ['card_number', findCardNumbers],
  ['iban', findIbans],
  ['email', findEmails],
]);
export const BUILT_IN_MASKS = [...BUILT_IN.keys()];

/** A placeholder ends a word, which can bring to light what was joined to it. */
const MOST_PASSES = 4;

/** Replaces personal data with placeholders, and leaves the placeholders that it meets as they are. */
export class Masker {
  readonly #rules: readonly Rule[];
  readonly #digest: (hash: string) => string;

  /** `digest` turns a hash in hex into another. It must hold a secret, or a tag would confirm a guess. */
  constructor(mask: Mask, digest: (hash: string) => string) {
    this.#rules = mask.map(ruleOf);
    this.#digest = digest;
  }

  get isEmpty(): boolean {
    return this.#rules.length === 0;
  }

  /** `label` is what the text is called, such as `orderId`. */
  text(given: string, label = ''): string {
    let text = given;
    for (let pass = 0; pass < MOST_PASSES; pass++) {
      const finds = this.#find(text, label);
      if (finds.length === 0) break;
      text = this.#replace(text, finds);
    }
    return text;
  }

  /** Masks strings, numbers and keys. A number that is masked becomes a string. */
  json(value: Json, label = ''): Json {
    if (this.isEmpty || value === null || typeof value === 'boolean') return value;
    if (Array.isArray(value)) return value.map((item) => this.json(item, label));
    if (typeof value === 'object') return this.object(value, label);
    const masked = this.text(String(value), label);
    return masked === String(value) ? value : masked;
  }

  object(value: JsonObject, label = ''): JsonObject {
    if (this.isEmpty) return value;
    const parent = label.slice(label.lastIndexOf(' ') + 1);
    const uses = new Map<string, number>();
    const entries = Object.entries(value).map(([key, item]): [string, Json] => {
      const masked = this.text(key, parent);
      let name = masked;
      // Two cards may end alike, and neither entry may be lost.
      while (name !== key && (uses.has(name) || Object.hasOwn(value, name))) {
        uses.set(masked, (uses.get(masked) ?? 1) + 1);
        name = `${masked} (${uses.get(masked)})`;
      }
      if (masked !== key) uses.set(name, 1);
      return [name, this.json(item, `${parent} ${name}`)];
    });
    return Object.fromEntries(entries);
  }

  /** The same for a value as for its placeholder, whichever pattern made that. */
  identity(value: string): string {
    const masked = this.text(value);
    return tagIn(masked) ?? this.#tag('', masked);
  }

  #find(text: string, label: string): Named[] {
    const finds = this.#rules.flatMap(({ name, find }) => find(text, label).map((it) => ({ ...it, name })));
    return finds.length === 0 ? finds : outside(joined(finds), placeholdersIn(text));
  }

  #replace(text: string, finds: readonly Named[]): string {
    let [masked, from] = ['', 0];
    for (const { name, start, end, ending } of finds) {
      const mark = ending === undefined ? `#${this.#tag(name, text.slice(start, end))}` : `ending ${ending}`;
      masked += `${text.slice(from, start)}[${name} ${mark}]`;
      from = end;
    }
    return masked + text.slice(from);
  }

  #tag(name: string, value: string): string {
    return tagOf(this.#digest(sha256(`mask ${name === 'email' ? mailboxOf(value) : value}`)));
  }
}

/** What is wrong with a pattern, in one line. */
export function checkMaskPattern(pattern: string): string | undefined {
  try {
    return RE2JS.compile(pattern).test('') ? 'it matches the empty text' : undefined;
  } catch (error) {
    return messageOf(error);
  }
}

function ruleOf(entry: Mask[number]): Rule {
  if (typeof entry === 'string') {
    const find = BUILT_IN.get(entry);
    if (find === undefined) throw new Error(`There is no mask named ${JSON.stringify(entry)}.`);
    return { name: entry, find };
  }
  const compiled = RE2JS.compile(entry.pattern);
  const find = (text: string): Find[] => {
    const finds: Find[] = [];
    const matcher = compiled.matcher(text);
    while (matcher.find()) finds.push({ start: matcher.start(), end: matcher.end() });
    return finds.filter(({ start, end }) => end > start);
  };
  return { name: entry.name, find };
}

/** In order, with finds that overlap made into one, so that no part of either is left. */
function joined(finds: readonly Named[]): Named[] {
  const all: Named[] = [];
  for (const find of finds.toSorted((a, b) => a.start - b.start || b.end - a.end)) {
    const last = all.at(-1);
    if (last === undefined || find.start >= last.end) all.push(find);
    else if (find.end > last.end) all[all.length - 1] = { name: last.name, start: last.start, end: find.end };
  }
  return all;
}

/** The parts of `finds` that lie in none of `kept`. Both are in order. */
function outside(finds: readonly Named[], kept: readonly Find[]): Named[] {
  const parts: Named[] = [];
  let next = 0;
  for (const find of finds) {
    const { name, end } = find;
    let { start } = find;
    for (let span = kept[next]; span && span.start < end; span = kept[++next]) {
      if (span.start > start) parts.push({ name, start, end: span.start });
      start = Math.max(start, span.end);
      if (span.end > end) break;
    }
    if (start < end) parts.push(start === find.start ? find : { name, start, end });
  }
  return parts;
}
