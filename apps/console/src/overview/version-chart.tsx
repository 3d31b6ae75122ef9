import type { ReactNode } from 'react';
import { stacked, type ChartProps } from './day-chart.tsx';

const MOST_VERSIONS = 12;

/** Stacked bars from zero, one for each definition version. They lie on their sides, so that names fit. */
export function VersionChart({ title, figure, bars, series, format, children }: ChartProps): ReactNode {
  const versions = bars.map((version, bar) => ({ version, bar, total: stacked(series, bar) }));
  const largest = versions.toSorted((a, b) => b.total - a.total).slice(0, MOST_VERSIONS);
  const share = (value: number): string => `${(100 * value) / (largest[0]?.total || 1)}%`;
  return (
    <section className="card padded chart">
      <h2>{title}</h2>
      <p className="figure">{figure}</p>
      <ul className="version-bars" aria-label={`${title} by definition version`}>
        {versions
          .filter((entry) => largest.includes(entry))
          .map(({ version, bar, total }) => (
            <li key={version}>
              <div className="row between">
                <span>{version}</span>
                <small>{total === 0 ? '–' : format(total)}</small>
              </div>
              <svg aria-hidden="true">
                {series.map(({ name, tone, values: { [bar]: value = 0 } }, layer) => (
                  <rect
                    key={name}
                    className={tone}
                    x={share(stacked(series, bar, layer))}
                    width={share(value)}
                    height="100%"
                  >
                    <title>{`${version}, ${name}: ${format(value)}`}</title>
                  </rect>
                ))}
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
