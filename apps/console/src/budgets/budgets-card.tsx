import type { BudgetPage, BudgetUse } from '@belay/contracts';
import type { ReactNode } from 'react';
import { SLOW, useApi, withQuery } from '../api.ts';
import { plural, visible } from '../format.ts';
import { Link } from '../shell/router.tsx';
import { Loaded } from '../ui/states.tsx';
import { Meter, shareOf } from './meter.tsx';

const MOST_BUDGETS = 5;

/** Shared budgets first: one that is full stops everybody, while a member's is often meant to fill. */
function byUrgency(a: BudgetUse, b: BudgetUse): number {
  return Number(a.key !== null) - Number(b.key !== null) || shareOf(b) - shareOf(a);
}

/** One line for each budget, however many keys it has. */
export function BudgetsCard(): ReactNode {
  return (
    <section aria-label="Budgets used now" className="card padded chart budgets">
      <h2>Budgets used now</h2>
      <Loaded query={useApi<BudgetPage>('/budgets?order=used&limit=1', SLOW)}>
        {({ budgets }) =>
          budgets.length === 0 ? (
            <small>No budgets are set.</small>
          ) : (
            <>
              <ul className="stack tight">
                {budgets
                  .toSorted(byUrgency)
                  .slice(0, MOST_BUDGETS)
                  .map((use) => (
                    <Meter key={use.name} use={use}>
                      <Link to={withQuery('/budgets', { name: use.name })}>{visible(use.name)}</Link>
                      {use.key !== null && <small> fullest: {visible(use.key)}</small>}
                    </Meter>
                  ))}
              </ul>
              {budgets.length > MOST_BUDGETS && (
                <Link to="/budgets">All {plural(budgets.length, 'budget')}</Link>
              )}
            </>
          )
        }
      </Loaded>
    </section>
  );
}
