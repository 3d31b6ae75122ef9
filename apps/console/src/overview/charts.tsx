import type { VersionUsage } from '@belay/contracts';
import type { ReactNode } from 'react';
import { count, duration, usd, visible, words } from '../format.ts';
import { runsPath, type RunFilter } from '../runs/path.ts';
import { Link } from '../shell/router.tsx';
import { STATUS_TONES } from '../ui/parts.tsx';
import type { Bar, ChartProps, Series } from './chart.ts';
import { DayChart } from './day-chart.tsx';
import { costOf, totalOf, totalsByVersion, waitOf, type Totals } from './totals.ts';
import { VersionChart } from './version-chart.tsx';

/** The table of versions has them all. */
const MOST_OUTCOME_CHARTS = 6;

interface Breakdown {
  readonly Chart: (props: ChartProps) => ReactNode;
  readonly bars: readonly (Bar & { readonly totals: Totals })[];
}

export function byDay(usage: VersionUsage[], days: string[]): Breakdown {
  const bars = days.map((day) => ({
    name: day,
    runs: { since: day, until: day },
    totals: totalOf(usage.filter((entry) => entry.day === day)),
  }));
  return { Chart: DayChart, bars };
}

export function byVersion(usage: VersionUsage[]): Breakdown {
  return { Chart: VersionChart, bars: totalsByVersion(usage) };
}

interface ChartsProps extends Breakdown {
  readonly all: Totals;
  /** The period and the definition that the page shows. */
  readonly scope: RunFilter;
}

function seriesOf(bars: Breakdown['bars'], name: string, pick: (totals: Totals) => number): Series[] {
  return [{ name, tone: 'accent', values: bars.map(({ totals }) => pick(totals)) }];
}

export function Charts(props: ChartsProps): ReactNode {
  const { all, scope, Chart, bars } = props;
  const paid: RunFilter = { ...scope, counted: 'cost' };
  return (
    <>
      <RunsChart {...props} />
      <Chart
        title="Model cost"
        figure={costOf(all)}
        runs={paid}
        bars={bars}
        series={seriesOf(bars, 'cost', (part) => part.usd)}
        format={usd}
      >
        <small>
          <Link to={runsPath(paid)}>{count(all.tokens)} tokens</Link>
          {all.unpriced && '. Some have no known price.'}
        </small>
      </Chart>
      <Chart
        title="Calls denied"
        figure={count(all.denials)}
        runs={{ ...scope, counted: 'denials' }}
        bars={bars}
        series={seriesOf(bars, 'denied', (part) => part.denials)}
        format={count}
      />
      <Chart
        title="Mean wait for a decision"
        figure={waitOf(all)}
        runs={{ ...scope, counted: 'approvals' }}
        bars={bars}
        series={seriesOf(bars, 'mean wait', (part) => part.meanWaitMs ?? 0)}
        format={duration}
      />
      <OutcomeCharts {...props} />
    </>
  );
}

function RunsChart({ all, scope, Chart, bars }: ChartsProps): ReactNode {
  const started: RunFilter = { ...scope, counted: 'runs' };
  const statuses = Object.entries(STATUS_TONES)
    .filter(([status]) => all.byStatus[status])
    .map(([status, tone]) => ({
      runs: { status },
      name: words(status),
      tone: `${tone} ${status}`,
      values: bars.map(({ totals }) => totals.byStatus[status] ?? 0),
    }));
  return (
    <Chart title="Runs" figure={count(all.runs)} runs={started} bars={bars} series={statuses} format={count}>
      <div className="legend">
        {statuses.map(({ runs, name, tone }) => (
          <span key={name} className={tone}>
            <Link to={runsPath(started, runs)}>
              {name} {count(all.byStatus[runs.status] ?? 0)}
            </Link>
          </span>
        ))}
      </div>
    </Chart>
  );
}

/** One for each name, since a coupon's dollars and a survey's score have no sum. */
function OutcomeCharts({ all, scope, Chart, bars }: ChartsProps): ReactNode {
  return all.outcomes.slice(0, MOST_OUTCOME_CHARTS).map(({ name, count: times, value }) => {
    const runs: RunFilter = { ...scope, counted: 'outcomes', outcome: name };
    const timesIn = ({ outcomes }: Totals): number => outcomes.find((it) => it.name === name)?.count ?? 0;
    return (
      <Chart
        key={name}
        title={`Outcome: ${visible(name)}`}
        figure={count(times)}
        runs={runs}
        bars={bars}
        series={seriesOf(bars, visible(name), timesIn)}
        format={count}
      >
        <small>
          <Link to={runsPath(runs)}>Worth {count(value)} in all</Link>
        </small>
      </Chart>
    );
  });
}
