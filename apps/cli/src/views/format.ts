import type { Summary } from '@belay/contracts';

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

/** At most five characters. */
export function formatElapsed(ms: number): string {
  const seconds = Math.max(0, ms) / 1000;
  if (seconds < 99) return `${seconds.toFixed(1)}s`;
  if (seconds < 99 * 60) return `${Math.round(seconds / 60)}m`;
  return seconds < 99 * 3600 ? `${Math.round(seconds / 3600)}h` : `${Math.round(seconds / 86_400)}d`;
}
