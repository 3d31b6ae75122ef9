// Finding a value in text: strictly in what a user wrote, and loosely in what a model wrote.

/** Scripts that put no space between words, or between a word and its particle. */
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}`;
const LETTER = String.raw`(?:(?![${UNSPACED}])[\p{L}\p{M}\p{N}])`;
const PIECE = new RegExp(String.raw`${LETTER}+|[${UNSPACED}]`, 'gu');
/** What makes one word of `O-12`, `a.b@example.com` or `1,200`. Each is tried on the text around a gap. */
const JOINS: readonly (readonly [before: RegExp, after: RegExp])[] = [
  [`(?:${LETTER}|_)`, `(?:[-.@+]?(?:${LETTER}|_))`],
  [`(?:${LETTER}|_)[-.@+]`, `(?:${LETTER}|_)`],
  [String.raw`\d`, String.raw`,\d{3}(?!\d)`],
  [String.raw`\d,`, String.raw`\d{3}(?!\d)`],
].map(([before, after]) => [new RegExp(`${before}$`, 'u'), new RegExp(`^${after}`, 'u')]);
const GAP_REACH = 6;

/** The runs of letters and digits in a text, in one case and form. */
function piecesOf(text: string): string[] {
  return text.normalize('NFKC').toLowerCase().match(PIECE) ?? [text];
}

function isGap(text: string, index: number): boolean {
  const [left, right] = [
    text.slice(Math.max(0, index - GAP_REACH), index),
    text.slice(index, index + GAP_REACH),
  ];
  return !JOINS.some(([before, after]) => before.test(left) && after.test(right));
}

/** Whether `text` has exactly `value`, and not only as a part of a longer word. */
export function hasWord(text: string, value: string): boolean {
  // A tool may trim it, so that one id would pass for two.
  if (value === '' || value.trim() !== value) return false;
  for (let at = text.indexOf(value); at !== -1; at = text.indexOf(value, at + 1))
    if (isGap(text, at) && isGap(text, at + value.length)) return true;
  return false;
}

/** Whether `value` is in `text`, whatever a tool may have done to its case, spaces and punctuation. */
export function hasTraceOf(text: string, value: string): boolean {
  const [all, wanted] = [piecesOf(text), piecesOf(value)];
  const joined = wanted.join('');
  return (
    all.join('') === joined || all.includes(joined) || ` ${all.join(' ')} `.includes(` ${wanted.join(' ')} `)
  );
}

/** Items by the words of their text, so that a search does not read them all. */
export class TextIndex<Item extends { readonly text: string }> {
  readonly #byPiece = new Map<string, Item[]>();

  add(item: Item): void {
    const pieces = piecesOf(item.text);
    for (const piece of new Set(pieces).add(pieces.join(''))) {
      const items = this.#byPiece.get(piece);
      if (items) items.push(item);
      else this.#byPiece.set(piece, [item]);
    }
  }

  /** An item that passes `test`, among those whose text may hold `value`. */
  find(value: string, test: (item: Item) => boolean): Item | undefined {
    const pieces = piecesOf(value);
    const rarest = pieces
      .map((piece) => this.#byPiece.get(piece) ?? [])
      .reduce((least, items) => (items.length < least.length ? items : least));
    return (
      rarest.find(test) ?? (pieces.length > 1 ? this.#byPiece.get(pieces.join(''))?.find(test) : undefined)
    );
  }
}
