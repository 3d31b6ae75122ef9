import type { VersionUsage } from '@belay/contracts';
import type { ReactNode } from 'react';
import { SLOW, useApi, withQuery } from '../api.ts';
import { BudgetsCard } from '../budgets/budgets-card.tsx';
import { useDefinitionOptions } from '../definitions/use-definitions.ts';
import { Link, useUrl } from '../shell/router.tsx';
import { useCan } from '../shell/session.ts';
import { Filter } from '../ui/forms.tsx';
import { Heading } from '../ui/parts.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { byDay, byVersion, Charts } from './charts.tsx';
import { daysUpTo, totalOf } from './totals.ts';
import { Versions } from './versions.tsx';

export function OverviewPage(): ReactNode {
  const { searchParams } = useUrl();
  const days = daysUpTo(
    Date.now(),
    [30, 90].find((length) => String(length) === searchParams.get('days')) ?? 7,
  );
  const scope = { since: days[0], definition: searchParams.get('definition') ?? undefined };
  const path = withQuery('/usage', { by: 'day', ...scope });
  const seesBudgets = useCan()('introspection:read', 'everywhere');
  return (
    <>
      <Heading
        title="Overview"
        about="What your agents did. Days are in UTC. Each number opens the runs that it counts."
      >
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
              <div className="charts">
                <Charts
                  all={totalOf(usage)}
                  scope={scope}
                  {...(searchParams.get('by') === 'version' ? byVersion(usage) : byDay(usage, days))}
                />
                {seesBudgets && <BudgetsCard />}
              </div>
              <Versions usage={usage} scope={scope} />
            </>
          )
        }
      </Loaded>
    </>
  );
}
