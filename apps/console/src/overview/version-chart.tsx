import type { ReactNode } from 'react';
import { runsPath } from '../runs/path.ts';
import { Link } from '../shell/router.tsx';
import { stacked, type ChartProps } from './chart.ts';

const MOST_VERSIONS = 12;

/** Stacked bars from zero, one for each definition version. They lie on their sides, so that names fit. */
export function VersionChart({ title, figure, runs, bars, series, format, children }: ChartProps): ReactNode {
  const versions = bars.map((version, bar) => ({ version, bar, total: stacked(series, bar) }));
  const largest = versions.toSorted((a, b) => b.total - a.total).slice(0, MOST_VERSIONS);
  const share = (value: number): string => `${(100 * value) / (largest[0]?.total || 1)}%`;
  return (
    <section className="card padded chart" aria-label={title}>
      <h2>{title}</h2>
      <p className="figure">
        <Link to={runsPath(runs)}>{figure}</Link>
      </p>
      <ul className="version-bars" aria-label={`${title} by definition version`}>
        {versions
          .filter((entry) => largest.includes(entry))
          .map(({ version, bar, total }) => (
            <li key={version.name}>
              <div className="row between">
                <span>{version.name}</span>
                <small>
                  {total === 0 ? '–' : <Link to={runsPath(runs, version.runs)}>{format(total)}</Link>}
                </small>
              </div>
              <svg role="group" aria-label={version.name}>
                {series.map(
                  ({ name, tone, runs: ofLayer, values: { [bar]: value = 0 } }, layer) =>
                    value > 0 && (
                      <Link key={name} to={runsPath(runs, version.runs, ofLayer)} tabIndex={-1}>
                        <title>{`${version.name}, ${name}: ${format(value)}`}</title>
                        <rect
                          className={tone}
                          x={share(stacked(series, bar, layer))}
                          width={share(value)}
                          height="100%"
                        />
                      </Link>
                    ),
                )}
              </svg>
            </li>
          ))}
      </ul>
      {versions.length > MOST_VERSIONS && (
        <small>
          The largest {MOST_VERSIONS} of {versions.length} versions.
        </small>
      )}
      {children}
    </section>
  );
}
