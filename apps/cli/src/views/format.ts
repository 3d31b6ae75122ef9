import type { Summary } from '@belay/contracts';
import { inTwoUnits } from '@belay/contracts/time-units';

export function count(amount: number, noun: string): string {
  return `${amount.toLocaleString('en-US')} ${noun}${amount === 1 ? '' : 's'}`;
}

export function formatUsd(usd: number | null): string {
  if (usd === null) return 'price unknown';
  return `$${usd.toLocaleString('en-US', { minimumFractionDigits: 2, maximumFractionDigits: 6 })}`;
}

export function formatCost({ tokens, usd }: Pick<Summary, 'tokens' | 'usd'>): string {
  return `${count(tokens, 'token')}, ${formatUsd(usd)}`;
}

/** To the second, in UTC as the log has it. */
export function formatTime(iso: string): string {
  return iso.replace(/\.\d+Z$/, 'Z');
}

/** At most six characters, up to 99 days. From a minute on it has two units, since one is too coarse. */
export function formatElapsed(ms: number): string {
  const tenths = Math.round(Math.max(0, ms) / 100);
  if (tenths < 600) return `${(tenths / 10).toFixed(1)}s`;
  return inTwoUnits(ms)
    .map(([amount, unit]) => amount + unit)
    .join('');
}
