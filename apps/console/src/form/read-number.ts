// Numbers as people type them. What could be read in two ways is refused, since it may be an amount to pay.
import { isLongInteger } from '@belay/contracts/numbers';

export type Reading<Value> = { readonly value: Value } | { readonly error: string };

const CURRENCY = /^(-?)\p{Sc} ?| ?\p{Sc}$/u;
const PLAIN = /^(-?)(\d*|[1-9]\d{0,2}(?:,\d{3})+)(?:\.(\d+))?$/;
const MINOR_UNITS = /\b(cents?|pence|minor|smallest)\b/i;

/** A long integer comes back as its digits. `about` is what is known of the field: its name and description. */
export function readNumber(
  typed: string,
  kind: 'number' | 'integer',
  about: string,
): Reading<number | string> {
  const text = typed.trim();
  const bare = text.replace(CURRENCY, '$1');
  const [, sign, grouped = '', decimals = ''] = PLAIN.exec(bare) ?? [];
  if (grouped + decimals === '') return { error: 'Type a number, such as 30 or 1,000.50.' };
  if (bare !== text && MINOR_UNITS.test(about))
    return { error: 'This counts the smallest coin. Type it with no currency sign, such as 3000 for 30.00.' };
  const whole = grouped.replaceAll(',', '').replace(/^0+/, '') || '0';
  const fraction = decimals.replace(/0+$/, '');
  // Much of the world writes a thousand so.
  if (/^[1-9]\d{0,2}$/.test(grouped) && decimals === '000')
    return { error: `Type ${whole} or ${whole},000, whichever you mean.` };
  if (fraction !== '' && kind === 'integer') return { error: 'Type a whole number.' };
  const digits = `${sign}${whole}${fraction && `.${fraction}`}`;
  if (isLongInteger(digits)) return { value: digits };
  const value = Number(digits) || 0;
  const isExact = plainNumber(Math.abs(value)) === digits.replace('-', '');
  return isExact ? { value } : { error: 'This has more digits than can be kept exactly.' };
}

/** With every digit, and no exponent. */
export function plainNumber(value: number, useGrouping = false): string {
  return value.toLocaleString('en', { maximumSignificantDigits: 21, useGrouping });
}
