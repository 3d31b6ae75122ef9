import type { ReactNode } from 'react';

export interface Series {
  readonly name: string;
  readonly tone: string;
  /** One for each bar. */
  readonly values: readonly number[];
}

export interface ChartProps {
  readonly title: string;
  readonly figure: string;
  /** The days or the versions. */
  readonly bars: readonly string[];
  readonly series: readonly Series[];
  readonly format: (value: number) => string;
  readonly children?: ReactNode;
}

const DAY = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric', timeZone: 'UTC' });
const label = (day: string | undefined): string => (day ? DAY.format(new Date(day)) : '');

/** Where the first `layers` of a stacked bar end. */
export function stacked(series: readonly Series[], bar: number, layers = series.length): number {
  return series.slice(0, layers).reduce((all, { values }) => all + (values[bar] ?? 0), 0);
}

/** Stacked bars from zero, one for each day. */
export function DayChart({ title, figure, bars: days, series, format, children }: ChartProps): ReactNode {
  const height = (day: number, layers?: number): number => stacked(series, day, layers);
  const top = Math.max(...days.map((_, day) => height(day)));
  const described = days.flatMap((name, day) =>
    height(day) > 0 ? `${label(name)}: ${format(height(day))}` : [],
  );
  return (
    <section className="card padded chart">
      <h2>{title}</h2>
      <p className="figure">{figure}</p>
      <small className="number">{top > 0 ? format(top) : 'None in this period'}</small>
      <svg
        role="img"
        aria-label={`${title} by day. ${described.join(', ')}`}
        viewBox={`0 0 ${days.length} 100`}
        preserveAspectRatio="none"
      >
        {series.flatMap(({ name, tone, values }, layer) =>
          values.map(
            (value, day) =>
              value > 0 && (
                <rect
                  key={`${name} ${day}`}
                  className={tone}
                  x={day + 0.15}
                  width="0.7"
                  y={100 - (100 * height(day, layer + 1)) / top}
                  height={(100 * value) / top}
                >
                  <title>{`${label(days[day])}, ${name}: ${format(value)}`}</title>
                </rect>
              ),
          ),
        )}
      </svg>
      <div className="row between">
        <small>{label(days[0])}</small>
        <small>{label(days.at(-1))}</small>
      </div>
      {children}
    </section>
  );
}
