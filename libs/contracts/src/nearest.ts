import { distance } from 'fastest-levenshtein';

const LONGEST_NAME = 128;
const LISTED = 12;

const simplify = (name: string): string => name.toLowerCase().replace(/[-_\s]/g, '');

/** The candidate that `written` is probably a misspelling of. */
export function nearest(written: string, candidates: Iterable<string>): string | undefined {
  if (written.length > LONGEST_NAME) return undefined;
  const simple = simplify(written);
  let best: string | undefined;
  let bestDistance = (simple.length < 4 ? 1 : Math.max(2, Math.floor(simple.length / 4))) + 1;
  for (const candidate of candidates) {
    const edits = editsBetween(simple, simplify(candidate));
    if (edits < bestDistance) [best, bestDistance] = [candidate, edits];
  }
  return best;
}

/** Two swapped letters are one slip, though Levenshtein distance counts two. */
function editsBetween(a: string, b: string): number {
  const edits = distance(a, b);
  const letters = (word: string): string => word.split('').toSorted().join('');
  return edits === 2 && letters(a) === letters(b) ? 1 : edits;
}

/** The likely fix for a wrong name: the nearest right one, or else the choices, if there are any. */
export function suggest(written: string, candidates: Iterable<string>): string | undefined {
  const names = [...candidates];
  const match = nearest(written, names);
  if (match !== undefined) return `Did you mean "${match}"?`;
  if (names.length === 0) return undefined;
  const more = names.length > LISTED ? `, and ${names.length - LISTED} more` : '';
  return `Use one of: ${names.slice(0, LISTED).join(', ')}${more}.`;
}
