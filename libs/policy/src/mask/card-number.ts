// One number in ten passes Luhn's check, so a card number must also have a network's prefix and length, be grouped as
// cards are, stand by itself, and not be called something else.
import { endsInWord, GAP, plain } from './as-typed.ts';
import { findIbans } from './iban.ts';
import type { Find } from './placeholder.ts';

const MASTERCARD = String.raw`5[1-5]|222[1-9]|22[3-9]|2[3-6]|27[01]|2720`;
const MAESTRO = String.raw`5018|5020|5038|5893|6304|6759|676[1-3]`;
const DINERS = String.raw`30[0-5]|3095|3[689]`;
/** Visa, JCB, Discover, UnionPay and Mir. */
const UP_TO_19 = String.raw`4|352[89]|35[3-8]|6011|64[4-9]|65|62|220[0-4]`;
/** RuPay, Elo, Hipercard, Dankort and Troy. */
const NATIONAL = String.raw`60[6-8]|508|81[0-7]|82[01]|506[67]|509|636[23]|5019|9792`;

const PREFIXES: Readonly<Record<number, RegExp>> = {
  13: /^4/,
  14: new RegExp(`^(?:${DINERS})`),
  15: /^3[47]/,
  16: new RegExp(`^(?:${UP_TO_19}|${MASTERCARD}|${MAESTRO}|${DINERS}|${NATIONAL})`),
  18: new RegExp(`^(?:${MAESTRO}|62)`),
  19: new RegExp(`^(?:${UP_TO_19}|${MAESTRO})`),
};

const CARD_GAP = `(?:${GAP}|[/_]|, ?)`;
const START = new RegExp(String.raw`(?<!(?<!%[\dA-F])\d)[2-9](?=(?:${CARD_GAP}?\d){12})`, 'g');
const GROUP = new RegExp(String.raw`(${CARD_GAP}?)(\d{1,20})`, 'y');
/** The sizes of all groups but the last: fours, some of which may have run together, or those of American Express. */
const GROUPING = /^(?:(?:4,|8,|12,)*|4,6,)$/;
/** How much of the text on each side is read. */
const REACH = 48;

const CARD = String.raw`(?:card|karte|carte|tarjeta|visa|amex|maestro|(?<![a-z])(?:cc|pan))`;
const ID = String.raw`(?<![a-z])(?:ids?|orders?|invoices?|ref|reference|tracking|ticket|booking|serial|sku|imei|timestamp)`;
const THEN = String.raw`(?:[ _-]?(?:numbers?|num|no|nr|is|was)\.?){0,2}[\s"'\\:=#/_*[-]{0,6}$`;
const CALLED_CARD = new RegExp(CARD + THEN, 'i');
const CALLED_ID = new RegExp(`(?<!${CARD}[ _-]?)${ID}${THEN}`, 'i');
const DETAILS = /^[\s,;|/-]{0,3}(?:(?:0[1-9]|1[0-2]) ?[/|] ?(?:20)?\d\d(?![\d/])|exp(?:ir|\b|\d)|cv[cv])/i;
/** The rest of a word, of a decimal or of an id with dashes. A few short groups may be an expiry and a CVC. */
const GOES_ON = /^(?:_?[a-z]|_\d|(?:-\d{1,4}){0,3}-(?:\d{5}|\d+[a-z]|[a-z]+\d)|(?:-\d+){4})/i;
const AFTER_A_FOUR = /(?<![\d/])(?!20\d\d)\d{4} $/;

interface Candidate {
  readonly digits: string;
  readonly gaps: readonly string[];
  readonly end: number;
  /** Whether it is grouped as on a card, and not as a list or a path. If not, it counts only where it is called a card. */
  readonly isUsual: boolean;
}

/** `label` is what the text as a whole is called, such as its key in an object. */
export function findCardNumbers(given: string, label: string): Find[] {
  const whole = plain(given);
  if (whole.search(START) === -1) return [];
  const text = withoutIbans(whole);
  const finds: Find[] = [];
  for (const { index: start } of text.matchAll(START)) {
    const from = finds.at(-1)?.end ?? 0;
    if (start < from) continue;
    const near = text.slice(Math.max(from, start - REACH), start);
    const before = from === 0 && start < REACH ? `${label.slice(-REACH)} ${near}` : near;
    const card = candidatesAt(text, start).find((it) =>
      readsAsCard(it, before, text.slice(it.end, it.end + REACH)),
    );
    if (card) finds.push({ start, end: card.end, ending: card.digits.slice(-4) });
  }
  return finds;
}

/** Some groups in the middle of an IBAN may pass for a card number. */
function withoutIbans(text: string): string {
  let rest = '';
  for (const { start, end } of findIbans(text))
    rest += text.slice(rest.length, start).padEnd(end - rest.length, '#');
  return rest + text.slice(rest.length);
}

/** The nearest to sixteen digits comes first, since three more digits after sixteen are more often a CVC. */
function candidatesAt(text: string, start: number): Candidate[] {
  const candidates: Candidate[] = [];
  const gaps: string[] = [];
  let [digits, sizes] = ['', ''];
  GROUP.lastIndex = start;
  while (digits.length < 19) {
    const [, gap, group] = GROUP.exec(text) ?? [];
    if (group === undefined) break;
    if (gap) gaps.push(gap);
    digits += group;
    if (PREFIXES[digits.length]?.test(digits) && passesLuhn(digits)) {
      const isUsual = GROUPING.test(sizes) && !(gaps.length < 3 ? /[,/_]/ : /,/).test(gaps.join(''));
      candidates.push({ digits, gaps: [...gaps], end: GROUP.lastIndex, isUsual });
    }
    sizes += `${group.length},`;
  }
  return candidates.toSorted((a, b) => Math.abs(a.digits.length - 16) - Math.abs(b.digits.length - 16));
}

function readsAsCard({ digits, gaps, isUsual }: Candidate, before: string, after: string): boolean {
  const words = before.replace(/(?<=[a-z])(?=[A-Z])/g, ' ');
  if (CALLED_CARD.test(words) || (isUsual && DETAILS.test(after))) return !/\d[-.]$/.test(before);
  if (!isUsual || isPartOfMore(gaps, before, after)) return false;
  if (gaps.length > 2 && gaps.every((gap) => gap === ' ')) return true;
  if (CALLED_ID.test(words)) return false;
  // Barcodes have 13 digits, and most 64-bit ids 18 or 19. Few cards do.
  if (digits.length < 14 || (digits.length > 16 && gaps.length < 4)) return false;
  const dots = gaps.filter((gap) => gap === '.').length;
  const isDecimal = dots > 0 && (dots < gaps.length || dots === 1);
  const isColumn = gaps.length > 0 && gaps.every((gap) => /[\t\n]/.test(gap));
  return !isDecimal && !isColumn;
}

function isPartOfMore(gaps: readonly string[], before: string, after: string): boolean {
  if (gaps.includes(' ')) return AFTER_A_FOUR.test(before) && /^ \d{2}/.test(after);
  const isJoined = endsInWord(before) || /(?:[a-z\d][-_]|\d\.)$/i.test(before);
  return isJoined || GOES_ON.test(after) || (gaps.length === 0 && /^\.\d/.test(after));
}

function passesLuhn(digits: string): boolean {
  let sum = 0;
  for (let place = 0; place < digits.length; place++) {
    const value = Number(digits[digits.length - 1 - place]) * (1 + (place % 2));
    sum += value > 9 ? value - 9 : value;
  }
  return sum % 10 === 0;
}
