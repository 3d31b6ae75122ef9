// Turns text into terms. Stored text and a search go through the same function, so a search has no syntax.
import { head, LIMITS } from '@belay/contracts';

/** These put no space between words, or none before an ending, so each of their letters counts as a word. */
const UNSPACED = ['Han', 'Hiragana', 'Katakana', 'Hangul', 'Thai', 'Lao', 'Khmer', 'Myanmar']
  .map((script) => String.raw`\p{scx=${script}}`)
  .join('');
const SPACE_OR_WORD = new RegExp(
  String.raw`(\s+)|[[\p{L}\p{N}]&&[${UNSPACED}]]\p{M}*|[[\p{L}\p{N}\p{M}]--[${UNSPACED}]]+|\p{Extended_Pictographic}`,
  'gv',
);
const ACCENT_OR_INVISIBLE = /[\u0300-\u036f\p{Default_Ignorable_Code_Point}]/gu;
/** Normalizing sorts a letter's marks in quadratic time, and no script needs over 30. U+FF9E and U+FF9F become marks. */
const HEAP_OF_MARKS = /[\uff9e\uff9f\p{M}\p{Default_Ignorable_Code_Point}]{31,}/gu;
/** Words that are longer than this together are rare enough to be told apart without being joined. */
const LONGEST_JOINED = 32;

/** The same for texts that differ only in case, accents or width. */
function folded(text: string): string {
  const light = text.replace(HEAP_OF_MARKS, (marks) => head(marks, 30));
  const plain = light.normalize('NFKD').replace(ACCENT_OR_INVISIBLE, '').normalize('NFC');
  return plain.toUpperCase().toLowerCase().replaceAll('ς', 'σ');
}

/**
 * Each word, and each two or three that follow one another with no space between them. So `M-1003` gives `m`, `1003`
 * and `m 1003`, and a run that holds `M-7` and `1003` lacks the last.
 */
export function termsOfText(text: string): string[] {
  const isCut = text.length > LIMITS.searchedLength;
  const read = folded(isCut ? head(text, LIMITS.searchedLength) : text);
  const terms: string[] = [];
  let [last, lastTwo] = ['', ''];
  for (const { 0: word, 1: space, index } of read.matchAll(SPACE_OR_WORD)) {
    // Half a word could be taken for another word.
    if (isCut && index + word.length === read.length) break;
    if (space !== undefined) {
      [last, lastTwo] = ['', ''];
      continue;
    }
    const [two, three] = [last && `${last} ${word}`, lastTwo && `${lastTwo} ${word}`];
    if (word.length <= LIMITS.searchLength) terms.push(word);
    for (const joined of [two, three]) if (joined && joined.length <= LONGEST_JOINED) terms.push(joined);
    [last, lastTwo] = [word, two];
  }
  return terms;
}
