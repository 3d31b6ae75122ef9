import type { VersionUsage } from '@belay/contracts';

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
  readonly outcomes: number;
  readonly outcomeValue: number;
}

export function totalOf(usage: readonly VersionUsage[]): Totals {
  const sum = (pick: (entry: VersionUsage) => number): number =>
    usage.reduce((all, entry) => all + pick(entry), 0);
  const byStatus: Record<string, number> = {};
  for (const [status, runs] of usage.flatMap((entry) => Object.entries(entry.runs)))
    byStatus[status] = (byStatus[status] ?? 0) + runs;
  const closed = sum(({ approvals }) => approvals.closed);
  const outcomes = usage.flatMap((entry) => entry.outcomes);
  return {
    runs: Object.values(byStatus).reduce((all, runs) => all + runs, 0),
    byStatus,
    tokens: sum(({ tokens }) => tokens),
    usd: sum(({ pricedUsd }) => pricedUsd),
    unpriced: usage.some(({ usd }) => usd === null),
    denials: sum(({ denials }) => denials),
    meanWaitMs: closed === 0 ? null : sum(({ approvals }) => approvals.waitedMs) / closed,
    outcomes: outcomes.reduce((all, { count }) => all + count, 0),
    outcomeValue: outcomes.reduce((all, { value }) => all + value, 0),
  };
}

export interface VersionTotals {
  readonly name: string;
  readonly definition: string;
  readonly totals: Totals;
}

/** In order of name, so that the versions of a definition stand together. */
export function totalsByVersion(usage: readonly VersionUsage[]): VersionTotals[] {
  const nameOf = ({ definition, definitionVersion }: VersionUsage): string =>
    `${definition} v${definitionVersion}`;
  return [...new Map(usage.map((entry) => [nameOf(entry), entry.definition]))]
    .toSorted(([a], [b]) => a.localeCompare(b, 'en', { numeric: true }))
    .map(([name, definition]) => ({
      name,
      definition,
      totals: totalOf(usage.filter((entry) => nameOf(entry) === name)),
    }));
}

/** The last `length` days in UTC, oldest first. */
export function daysUpTo(now: number, length: number): string[] {
  return Array.from({ length }, (_, index) =>
    new Date(now - (length - 1 - index) * DAY_MS).toISOString().slice(0, 10),
  );
}
