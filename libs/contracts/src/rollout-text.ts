// How the command, the console and alerts word a rollout's figures. The console imports this file by itself, without zod.
import { formatDuration } from './time-units.ts';
import type { Estimate, Measure, Watched } from './rollout.ts';

export const FINDINGS: Readonly<Record<Measure['finding'], string>> = {
  too_early: 'too early to tell',
  alike: 'no clear difference',
  better: 'looks better',
  worse: 'worse',
};

export function measureName(watched: Watched): string {
  return typeof watched === 'string'
    ? watched
    : `${watched.outcome} within ${formatDuration(watched.withinMs)}`;
}

export function formatMeasured(watched: Watched, value: number | null): string {
  if (value === null) return '-';
  return watched === 'usd'
    ? `$${value.toLocaleString('en-US', { maximumSignificantDigits: 3 })}`
    : `${(100 * value).toFixed(1)}%`;
}

export function formatInterval(watched: Watched, { interval }: Estimate): string {
  return interval?.map((end) => formatMeasured(watched, end)).join(' to ') ?? 'no interval yet';
}
