import type { BudgetPage, BudgetUse } from '@belay/contracts';
import type { ReactNode } from 'react';
import { SLOW, useApi } from '../api.ts';
import { count, visible } from '../format.ts';
import { Loaded } from '../ui/states.tsx';

const MOST_BUDGETS = 5;
const PERIODS = { hour: 'this hour', day: 'today', month: 'this month', total: 'in all' };

function shareOf({ used, limit }: BudgetUse): number {
  return limit === 0 ? 1 : Math.min(1, used / limit);
}

export function BudgetsCard(): ReactNode {
  return (
    <section className="card padded chart budgets">
      <h2>Budgets used now</h2>
      <Loaded query={useApi<BudgetPage>('/budgets?order=used', SLOW)}>
        {({ budgets, nextCursor }) => (
          <>
            {budgets
              .toSorted((a, b) => shareOf(b) - shareOf(a))
              .slice(0, MOST_BUDGETS)
              .map((budget) => (
                <div
                  key={`${budget.name} ${budget.key}`}
                  className={shareOf(budget) === 1 ? 'warn' : 'accent'}
                >
                  <div className="row between">
                    <span>
                      {budget.name} <small>{visible(budget.key ?? '')}</small>
                    </span>
                    <small>
                      {count(budget.used)} of {count(budget.limit)} {PERIODS[budget.per]}
                    </small>
                  </div>
                  <svg aria-hidden="true">
                    <rect width={`${100 * shareOf(budget)}%`} height="100%" />
                  </svg>
                </div>
              ))}
            {budgets.length === 0 && <small>No budgets are set.</small>}
            {budgets.length > MOST_BUDGETS && (
              <small>
                The fullest of {nextCursor && 'more than '}
                {count(budgets.length)}.
              </small>
            )}
          </>
        )}
      </Loaded>
    </section>
  );
}
