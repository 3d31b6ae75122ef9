import type { ReactNode } from 'react';
import { runsPath } from '../runs/path.ts';
import { Link } from '../shell/router.tsx';
import { stacked, type Bar, type ChartProps } from './chart.ts';

const DAY = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric', timeZone: 'UTC' });
const label = (day: Bar | undefined): string => (day ? DAY.format(new Date(day.name)) : '');

/** Stacked bars from zero, one for each day. */
export function DayChart({
  title,
  figure,
  runs,
  bars: days,
  series,
  format,
  children,
}: ChartProps): ReactNode {
  const heights = days.map((_, day) => stacked(series, day));
  const top = Math.max(...heights);
  return (
    <section className="card padded chart" aria-label={title}>
      <h2>{title}</h2>
      <p className="figure">
        <Link to={runsPath(runs)}>{figure}</Link>
      </p>
      <small className="number">
        {top > 0 ? (
          <Link to={runsPath(runs, days[heights.indexOf(top)]?.runs)}>{format(top)}</Link>
        ) : (
          'None in this period'
        )}
      </small>
      <svg
        role="group"
        aria-label={`${title} by day`}
        viewBox={`0 0 ${days.length} 100`}
        preserveAspectRatio="none"
      >
        {series.flatMap(({ name, tone, values, runs: ofLayer }, layer) =>
          values.map(
            (value, day) =>
              value > 0 && (
                // Hundreds of bars would be in the way of the Tab key, and the list has filters for the same days.
                <Link key={`${name} ${day}`} to={runsPath(runs, days[day]?.runs, ofLayer)} tabIndex={-1}>
                  <title>{`${label(days[day])}, ${name}: ${format(value)}`}</title>
                  <rect
                    className={tone}
                    x={day + 0.15}
                    width="0.7"
                    y={100 - (100 * stacked(series, day, layer + 1)) / top}
                    height={(100 * value) / top}
                  />
                </Link>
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
