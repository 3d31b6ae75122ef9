import type { VersionUsage } from '@belay/contracts';
import type { ReactNode } from 'react';
import { SLOW, useApi, withQuery } from '../api.ts';
import { BudgetsCard } from '../budgets/budgets-card.tsx';
import { useDefinitionOptions } from '../definitions/use-definitions.ts';
import { count, duration, usd, words } from '../format.ts';
import { Link, useUrl } from '../shell/router.tsx';
import { useCan } from '../shell/session.ts';
import { Filter } from '../ui/forms.tsx';
import { Heading, STATUS_TONES, Table } from '../ui/parts.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { DayChart, type ChartProps, type Series } from './day-chart.tsx';
import { daysUpTo, totalOf, totalsByVersion, type Totals } from './totals.ts';
import { VersionChart } from './version-chart.tsx';

export function OverviewPage(): ReactNode {
  const { searchParams } = useUrl();
  const days = daysUpTo(
    Date.now(),
    [30, 90].find((length) => String(length) === searchParams.get('days')) ?? 7,
  );
  const path = withQuery('/usage', { by: 'day', since: days[0], definition: searchParams.get('definition') });
  return (
    <>
      <Heading title="Overview" about="What your agents did. Days are in UTC.">
        <Filter
          name="by"
          label="Charts"
          options={[
            ['', 'By day'],
            ['version', 'By definition version'],
          ]}
        />
        <Filter
          name="definition"
          label="Definition"
          options={[['', 'All definitions'], ...useDefinitionOptions()]}
        />
        <Filter
          name="days"
          label="Period"
          options={[
            ['', 'Last 7 days'],
            ['30', 'Last 30 days'],
            ['90', 'Last 90 days'],
          ]}
        />
      </Heading>
      <Loaded query={useApi<{ usage: VersionUsage[] }>(path, SLOW)}>
        {({ usage }) =>
          usage.length === 0 ? (
            <Empty title="No runs in this period">
              Start one under <Link to="/runs">Runs</Link>, and its numbers appear here.
            </Empty>
          ) : (
            <>
              <Charts
                usage={usage}
                {...(searchParams.get('by') === 'version' ? byVersion(usage) : byDay(usage, days))}
              />
              <Versions usage={usage} />
            </>
          )
        }
      </Loaded>
    </>
  );
}

function costOf({ usd: known, unpriced }: Totals): string {
  if (!unpriced) return usd(known);
  return known === 0 ? usd(null) : `At least ${usd(known)}`;
}

function waitOf({ meanWaitMs }: Totals): string {
  return meanWaitMs === null ? '–' : duration(meanWaitMs);
}

interface Breakdown {
  readonly Chart: (props: ChartProps) => ReactNode;
  readonly bars: readonly string[];
  /** One for each bar. */
  readonly parts: readonly Totals[];
}

function byDay(usage: VersionUsage[], days: string[]): Breakdown {
  const parts = days.map((day) => totalOf(usage.filter((entry) => entry.day === day)));
  return { Chart: DayChart, bars: days, parts };
}

function byVersion(usage: VersionUsage[]): Breakdown {
  const versions = totalsByVersion(usage);
  return {
    Chart: VersionChart,
    bars: versions.map(({ name }) => name),
    parts: versions.map(({ totals }) => totals),
  };
}

function Charts({ usage, Chart, bars, parts }: { usage: VersionUsage[] } & Breakdown): ReactNode {
  const all = totalOf(usage);
  const one = (name: string, pick: (totals: Totals) => number): Series[] => [
    { name, tone: 'accent', values: parts.map(pick) },
  ];
  const statuses = Object.entries(STATUS_TONES)
    .filter(([status]) => all.byStatus[status])
    .map(([status, tone]) => ({
      status,
      name: words(status),
      tone: `${tone} ${status}`,
      values: parts.map(({ byStatus }) => byStatus[status] ?? 0),
    }));
  return (
    <div className="charts">
      <Chart title="Runs" figure={count(all.runs)} bars={bars} series={statuses} format={count}>
        <div className="legend">
          {statuses.map(({ status, name, tone }) => (
            <span key={name} className={tone}>
              {name} {count(all.byStatus[status] ?? 0)}
            </span>
          ))}
        </div>
      </Chart>
      <Chart
        title="Model cost"
        figure={costOf(all)}
        bars={bars}
        series={one('cost', (part) => part.usd)}
        format={usd}
      >
        <small>
          {count(all.tokens)} tokens{all.unpriced && '. Some have no known price.'}
        </small>
      </Chart>
      <Chart
        title="Business outcomes"
        figure={count(all.outcomes)}
        bars={bars}
        series={one('outcomes', (part) => part.outcomes)}
        format={count}
      >
        <small>Worth {count(all.outcomeValue)} in all</small>
      </Chart>
      <Chart
        title="Calls denied"
        figure={count(all.denials)}
        bars={bars}
        series={one('denied', (part) => part.denials)}
        format={count}
      />
      <Chart
        title="Mean wait for a decision"
        figure={waitOf(all)}
        bars={bars}
        series={one('mean wait', (part) => part.meanWaitMs ?? 0)}
        format={duration}
      />
      {useCan()('introspection:read', 'everywhere') && <BudgetsCard />}
    </div>
  );
}

function Versions({ usage }: { usage: VersionUsage[] }): ReactNode {
  return (
    <Table
      columns={[
        'Definition version',
        '#Runs',
        '#Cost',
        '#Completed',
        '#Denied calls',
        '#Mean wait',
        '#Outcomes',
        '#Their value',
      ]}
    >
      {totalsByVersion(usage).map(({ name, definition, totals }) => {
        const cells = [
          count(totals.runs),
          costOf(totals),
          count(totals.byStatus['completed'] ?? 0),
          count(totals.denials),
          waitOf(totals),
          count(totals.outcomes),
          count(totals.outcomeValue),
        ];
        return (
          <tr key={name}>
            <td>
              <Link to={`/runs?definition=${definition}`}>{name}</Link>
            </td>
            {cells.map((cell, column) => (
              <td key={column} className="number">
                {cell}
              </td>
            ))}
          </tr>
        );
      })}
    </Table>
  );
}
