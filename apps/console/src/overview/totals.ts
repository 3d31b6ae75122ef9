import type { VersionUsage } from '@belay/contracts';
import { duration, usd } from '../format.ts';
import type { Bar } from './chart.ts';

const DAY_MS = 24 * 60 * 60 * 1000;

export interface Totals {
  readonly runs: number;
  readonly byStatus: Readonly<Record<string, number>>;
  readonly tokens: number;
  /** Of the entries whose price is known. `unpriced` says that there are others. */
  readonly usd: number;
  readonly unpriced: boolean;
  readonly denials: number;
  /** Null if no approval was closed. */
  readonly meanWaitMs: number | null;
  /** One for each name, the most frequent first. */
  readonly outcomes: VersionUsage['outcomes'];
}

export function totalOf(usage: readonly VersionUsage[]): Totals {
  const sum = (pick: (entry: VersionUsage) => number): number =>
    usage.reduce((all, entry) => all + pick(entry), 0);
  const byStatus: Record<string, number> = {};
  for (const [status, runs] of usage.flatMap((entry) => Object.entries(entry.runs)))
    byStatus[status] = (byStatus[status] ?? 0) + runs;
  const closed = sum(({ approvals }) => approvals.closed);
  return {
    runs: Object.values(byStatus).reduce((all, runs) => all + runs, 0),
    byStatus,
    tokens: sum(({ tokens }) => tokens),
    usd: sum(({ pricedUsd }) => pricedUsd),
    unpriced: usage.some((entry) => entry.usd === null),
    denials: sum(({ denials }) => denials),
    meanWaitMs: closed === 0 ? null : sum(({ approvals }) => approvals.waitedMs) / closed,
    outcomes: outcomesOf(usage),
  };
}

function outcomesOf(usage: readonly VersionUsage[]): Totals['outcomes'] {
  const byName = new Map<string, Totals['outcomes'][number]>();
  for (const { name, count, value } of usage.flatMap((entry) => entry.outcomes)) {
    const before = byName.get(name) ?? { count: 0, value: 0 };
    byName.set(name, { name, count: before.count + count, value: before.value + value });
  }
  return [...byName.values()].toSorted((a, b) => b.count - a.count || a.name.localeCompare(b.name));
}

export function costOf({ usd: known, unpriced }: Pick<Totals, 'usd' | 'unpriced'>): string {
  if (!unpriced) return usd(known);
  return known === 0 ? usd(null) : `At least ${usd(known)}`;
}

export function waitOf({ meanWaitMs }: Totals): string {
  return meanWaitMs === null ? '–' : duration(meanWaitMs);
}

export interface VersionTotals extends Bar {
  readonly totals: Totals;
}

/** In order of name, so that the versions of a definition stand together. */
export function totalsByVersion(usage: readonly VersionUsage[]): VersionTotals[] {
  const nameOf = ({ definition, definitionVersion }: VersionUsage): string =>
    `${definition} v${definitionVersion}`;
  return [...new Map(usage.map((entry) => [nameOf(entry), entry]))]
    .toSorted(([a], [b]) => a.localeCompare(b, 'en', { numeric: true }))
    .map(([name, { definition, definitionVersion }]) => ({
      name,
      runs: { definition, version: definitionVersion },
      totals: totalOf(usage.filter((entry) => nameOf(entry) === name)),
    }));
}

/** The last `length` days in UTC, oldest first. */
export function daysUpTo(now: number, length: number): string[] {
  return Array.from({ length }, (_, index) =>
    new Date(now - (length - 1 - index) * DAY_MS).toISOString().slice(0, 10),
  );
}
