import type { BudgetUse } from '@belay/contracts';
import type { ReactNode } from 'react';
import { plainNumber } from '../form/read-number.ts';

const WINDOWS = { hour: 'this hour', day: 'today', month: 'this month', total: 'in all' };

export function shareOf({ used, limit }: BudgetUse): number {
  return limit === 0 ? 1 : Math.min(1, used / limit);
}

/** Not rounded, since a model's budget is spent in fractions of a cent. */
export function amount(value: number): string {
  return plainNumber(value, true);
}

export function Meter({ use, children }: { use: BudgetUse; children: ReactNode }): ReactNode {
  return (
    <li className={shareOf(use) === 1 ? 'warn' : 'accent'}>
      <div className="row between">
        <span className="row">{children}</span>
        <small>
          {amount(use.used)} of {amount(use.limit)} {WINDOWS[use.per]}
        </small>
      </div>
      <svg aria-hidden="true">
        <rect width={`${100 * shareOf(use)}%`} height="100%" />
      </svg>
    </li>
  );
}
