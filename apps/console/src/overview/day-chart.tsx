import type { ReactNode } from 'react';

export interface Series {
  readonly name: string;
  readonly tone: string;
  /** One for each day. */
  readonly values: readonly number[];
}

interface Props {
  readonly title: string;
  readonly figure: string;
  readonly days: readonly string[];
  readonly series: readonly Series[];
  readonly format: (value: number) => string;
  readonly children?: ReactNode;
}

const DAY = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric', timeZone: 'UTC' });
const label = (day: string | undefined): string => (day ? DAY.format(new Date(day)) : '');

/** Stacked bars from zero, one for each day. */
export function DayChart({ title, figure, days, series, format, children }: Props): ReactNode {
  const height = (day: number, layers = series.length): number =>
    series.slice(0, layers).reduce((all, { values }) => all + (values[day] ?? 0), 0);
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
