/** Something to mask, from `start` up to `end`. With `ending`, its placeholder shows that in place of a tag. */
export interface Find {
  readonly start: number;
  readonly end: number;
  readonly ending?: string;
}

export const MASK_NAME = /^[a-z][a-z\d_]{0,31}$/;

/** Consonants, so that a tag reads as neither a number nor a word. */
const TAG_LETTERS = 'bcdfghjkmnpqrstv';
const TAG_LENGTH = 16;
const BY_ENDING = String.raw`\[(?:card_number|iban) ending [A-Z\d]{4}\]`;
const BY_TAG = String.raw`\[${MASK_NAME.source.slice(1, -1)} #[${TAG_LETTERS}]{${TAG_LENGTH}}\]`;
const PLACEHOLDERS = new RegExp(`${BY_ENDING}|${BY_TAG}`, 'g');
const SHARED = new RegExp(BY_ENDING);

export function tagOf(hex: string): string {
  return hex.slice(0, TAG_LENGTH).replace(/./g, (digit) => TAG_LETTERS.charAt(Number.parseInt(digit, 16)));
}

export function placeholdersIn(text: string): Find[] {
  return Array.from(text.matchAll(PLACEHOLDERS), spanOf);
}

export function hasPlaceholder(text: string): boolean {
  return text.search(PLACEHOLDERS) !== -1;
}

/** The tag, if all of `text` is a placeholder that has one. */
export function tagIn(text: string): string | undefined {
  return isPlaceholder(text) && !hasSharedPlaceholder(text) ? text.slice(-TAG_LENGTH - 1, -1) : undefined;
}

export function isPlaceholder(value: unknown): boolean {
  return typeof value === 'string' && value.match(PLACEHOLDERS)?.[0] === value;
}

/** Whether `text` has a placeholder that many values share, so that it cannot tell people apart. */
export function hasSharedPlaceholder(text: string): boolean {
  return SHARED.test(text);
}

function spanOf({ index, 0: found }: RegExpExecArray): Find {
  return { start: index, end: index + found.length };
}
