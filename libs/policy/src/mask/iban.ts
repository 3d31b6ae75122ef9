import { endsInWord, GAP, plain } from './as-typed.ts';
import type { Find } from './placeholder.ts';

/** The countries of ISO 13616, by the length of their IBANs. */
const COUNTRIES = {
  15: 'NO',
  16: 'BE',
  18: 'DK FI FK FO GL NL SD',
  19: 'MK SI',
  20: 'AT BA EE KZ LT LU MN XK',
  21: 'CH HR LI LV',
  22: 'BG BH CR DE GB GE IE ME RS VA',
  23: 'AE GI IL IQ OM SO TL',
  24: 'AD CZ ES MD PK RO SA SE SK TN VG',
  25: 'LY PT ST',
  26: 'IS TR',
  27: 'BI DJ FR GR IT MC MR SM',
  28: 'AL AZ BY CY DO GT HN HU LB NI PL SV',
  29: 'BR EG PS QA UA',
  30: 'JO KW MU YE',
  31: 'MT SC',
  32: 'LC',
  33: 'RU',
};
const SHAPES = new Map(
  Object.entries(COUNTRIES).flatMap(([length, countries]) => {
    const shape = new RegExp(String.raw`[a-z](?:${GAP}?[a-z\d]){${Number(length) - 1}}(?![a-z\d])`, 'iy');
    return countries.split(' ').map((country) => [country, shape] as const);
  }),
);

/** The last form may be a word before a number, as in "at 10", so it needs digits everywhere but in a bank's code. */
const START = /(?:[A-Z]{2} ?|[a-zA-Z]{2})\d\d|([a-zA-Z]{2}[ -]{1,2}\d\d)(?=[ -])/g;
const COUNTRY_AND_BANK = 6;
/** Words that follow a few digits pass the checksum one time in 97. */
const FEWEST_DIGITS = 10;
const HASH = /^[a-f]{2}\d+[a-f][a-f\d]*$/;

export function findIbans(given: string): Find[] {
  const text = plain(given);
  const finds: Find[] = [];
  for (const { index: start, 0: opening, 1: mayBeWord } of text.matchAll(START)) {
    const shape = SHAPES.get(opening.slice(0, 2).toUpperCase());
    if (shape === undefined || start < (finds.at(-1)?.end ?? 0)) continue;
    const before = text.slice(Math.max(0, start - 4), start);
    if (endsInWord(before) && before.toLowerCase() !== 'iban') continue;
    shape.lastIndex = start;
    const [typed] = shape.exec(text) ?? [];
    if (typed === undefined || HASH.test(typed)) continue;
    const iban = typed.replace(/[^a-z\d]/gi, '').toUpperCase();
    const fewest = Math.max(FEWEST_DIGITS, mayBeWord ? iban.length - COUNTRY_AND_BANK : 0);
    if (iban.replace(/\D/g, '').length >= fewest && passesChecksum(iban))
      finds.push({ start, end: start + typed.length, ending: iban.slice(-4) });
  }
  return finds;
}

function passesChecksum(iban: string): boolean {
  let remainder = 0;
  for (const character of iban.slice(4) + iban.slice(0, 4)) {
    const value = Number.parseInt(character, 36);
    remainder = (remainder * (value > 9 ? 100 : 10) + value) % 97;
  }
  return remainder === 1;
}
