import type { BudgetPage, BudgetUse } from '@belay/contracts';
import type { ReactNode } from 'react';
import { SLOW, useApi, withQuery } from '../api.ts';
import { visible } from '../format.ts';
import { changed, Link, navigate, useUrl } from '../shell/router.tsx';
import { Form, textOf } from '../ui/forms.tsx';
import { Heading, Pager } from '../ui/parts.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { amount, Meter } from './meter.tsx';

/** How many keys each budget shows while all budgets are listed. */
const FIRST_KEYS = 5;
const PERIODS = { hour: 'an hour', day: 'a day', month: 'a month', total: 'in all' };

export function BudgetsPage(): ReactNode {
  const { searchParams } = useUrl();
  const [name, key, cursor] = ['name', 'key', 'cursor'].map((it) => searchParams.get(it));
  // One more than is shown tells whether a budget has others.
  const limit = name ? null : FIRST_KEYS + 1;
  const page = useApi<BudgetPage>(withQuery('/budgets', { order: 'used', name, key, cursor, limit }), SLOW);
  return (
    <>
      <Heading title="Budgets" about="What is spent or held in each budget's current period.">
        {name && (
          <>
            <Form onSubmit={(form) => navigate(changed({ key: textOf(form, 'key'), cursor: null }))}>
              <input
                key={key}
                name="key"
                type="search"
                aria-label="Budget key"
                placeholder="Exact budget key"
                defaultValue={key ?? ''}
              />
            </Form>
            <Link className="button" to="/budgets">
              All budgets
            </Link>
          </>
        )}
      </Heading>
      <Loaded query={page}>
        {({ budgets }) =>
          budgets.length === 0 ? (
            <Empty title={name ? 'Nothing is listed for this budget' : 'No budgets are set'}>
              Budgets are set under <code>budgets</code> in belay.yaml.
            </Empty>
          ) : (
            budgets
              .filter((use, index) => use.name !== budgets[index - 1]?.name)
              .map((first) => (
                <Budget
                  key={first.name}
                  first={first}
                  uses={budgets.filter((use) => use.name === first.name)}
                  most={name ? Infinity : FIRST_KEYS}
                />
              ))
          )
        }
      </Loaded>
      {name && <Pager next={page.data?.nextCursor ?? null} />}
    </>
  );
}

function Budget({ first, uses, most }: { first: BudgetUse; uses: BudgetUse[]; most: number }): ReactNode {
  const { name, limit, per, timezone } = first;
  const hasKeys = uses.some(({ key }) => key !== null);
  const own = withQuery('/budgets', { name });
  const keyless = hasKeys
    ? 'Spent with no budget key'
    : first.used === 0
      ? 'Nothing used'
      : 'All runs together';
  return (
    <section aria-label={visible(name)} className="card padded stack budgets">
      <div className="row between">
        <h2>
          <Link to={own}>{visible(name)}</Link>
        </h2>
        <span className="muted">
          {amount(limit)} {PERIODS[per]}
          {per !== 'total' && ` (${timezone})`}
          {hasKeys && ', for each budget key'}
        </span>
      </div>
      <ul className="stack tight">
        {uses.slice(0, most).map((use) => (
          <Meter key={use.key ?? ''} use={use}>
            {use.key === null ? keyless : visible(use.key)}
          </Meter>
        ))}
      </ul>
      {uses.length > most && <Link to={own}>All budget keys of {visible(name)}</Link>}
    </section>
  );
}
