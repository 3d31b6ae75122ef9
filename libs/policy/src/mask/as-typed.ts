const SPACES = /[\u00a0\u2000-\u200b\u202f\u205f\u2060\u3000\ufeff]/g;
const DASHES = /[\u00ad\u2010-\u2015\u2212\u30fc\uff0d]/g;
/** Arabic, Persian and full-width. Each block starts at a multiple of 16. */
const DIGITS = /[\u0660-\u0669\u06f0-\u06f9\uff10-\uff19]/g;

/** What people put between the groups of a number. */
export const GAP = String.raw`(?: ?[-.] ?|[ \t\r\n]{1,6})`;

/** `text` with ASCII spaces, dashes and digits. Every character keeps its index. */
export function plain(text: string): string {
  return text
    .replace(SPACES, ' ')
    .replace(DASHES, '-')
    .replace(DIGITS, (digit) => String(digit.charCodeAt(0) % 16));
}

/** Whether `before` ends inside a word. An escape, such as `\n` or `%20`, is no part of one. */
export function endsInWord(before: string): boolean {
  return /[a-z\d]$/i.test(before) && !/(?:\\[nrt]|%[\dA-F]{2})$/.test(before);
}
