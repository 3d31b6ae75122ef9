import type { Find } from './placeholder.ts';

/** Scripts with spaces between words are tried first, so that an address does not take a Chinese sentence with it. */
const SPACED = String.raw`\p{sc=Latin}\p{sc=Cyrillic}\p{sc=Greek}\p{M}`;
const LOCAL = String.raw`[${SPACED}\d_][${SPACED}\d._%+'-]{0,63}|[\p{L}\p{M}]{1,64}`;
const DOMAIN = String.raw`(?:[\p{L}\p{M}\d-]{1,63}\.){1,8}(?:xn--[a-z\d-]{1,59}|[${SPACED}]{2,24}|\p{L}{2,24})`;
/** It starts at the `@` and looks back, so text without one costs a single scan. `logo@2x.png` is a file. */
const EMAIL = new RegExp(String.raw`(?:@|%40)(?<=(${LOCAL})(?:@|%40))(?!\dx\.)${DOMAIN}`, 'gu');

export function findEmails(text: string): Find[] {
  return Array.from(text.matchAll(EMAIL), ({ index, 0: rest, 1: local = '' }) => {
    const start = index - local.length;
    const followsEscape = text[start - 1] === '\\' && /^[nrt]./.test(local);
    return { start: followsEscape ? start + 1 : start, end: index + rest.length };
  });
}

/** The spellings of one mailbox share a tag. Only ASCII is folded, since other letters can fold into it. */
export function mailboxOf(address: string): string {
  return address.replace('%40', '@').replace(/[A-Z]/g, (letter) => letter.toLowerCase());
}
