import type { ReactNode } from 'react';
import type { RunFilter } from '../runs/path.ts';

export interface Series {
  readonly name: string;
  readonly tone: string;
  /** Which of the chart's runs it counts, if not all. */
  readonly runs?: RunFilter;
  /** One for each bar. */
  readonly values: readonly number[];
}

/** A day or a version. */
export interface Bar {
  readonly name: string;
  readonly runs: RunFilter;
}

export interface ChartProps {
  readonly title: string;
  readonly figure: string;
  /** Those that `figure` counts. */
  readonly runs: RunFilter;
  readonly bars: readonly Bar[];
  readonly series: readonly Series[];
  readonly format: (value: number) => string;
  readonly children?: ReactNode;
}

/** Where the first `layers` of a stacked bar end. */
export function stacked(series: readonly Series[], bar: number, layers = series.length): number {
  return series.slice(0, layers).reduce((all, { values }) => all + (values[bar] ?? 0), 0);
}
