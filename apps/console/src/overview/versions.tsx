import type { VersionUsage } from '@belay/contracts';
import type { ReactNode } from 'react';
import { count, visible } from '../format.ts';
import { runsPath, type RunFilter } from '../runs/path.ts';
import { Link } from '../shell/router.tsx';
import { Table } from '../ui/parts.tsx';
import { costOf, totalsByVersion, waitOf } from './totals.ts';

const COLUMNS = [
  'Definition version',
  '#Runs',
  '#Cost',
  '#Completed',
  '#Denied calls',
  '#Mean wait',
  '#Outcomes',
];

export function Versions({ usage, scope }: { usage: VersionUsage[]; scope: RunFilter }): ReactNode {
  return (
    <Table columns={COLUMNS}>
      {totalsByVersion(usage).map(({ name, runs, totals }) => {
        const cells: [string, RunFilter][] = [
          [count(totals.runs), { counted: 'runs' }],
          [costOf(totals), { counted: 'cost' }],
          [count(totals.byStatus['completed'] ?? 0), { counted: 'runs', status: 'completed' }],
          [count(totals.denials), { counted: 'denials' }],
          [waitOf(totals), { counted: 'approvals' }],
        ];
        return (
          <tr key={name}>
            <td>
              <Link to={runsPath(runs)}>{name}</Link>
            </td>
            {cells.map(([text, counted], column) => (
              <td key={column} className="number">
                <Link to={runsPath(scope, runs, counted)}>{text}</Link>
              </td>
            ))}
            <td className="number">
              {totals.outcomes.length === 0 && '–'}
              {totals.outcomes.map(({ name: outcome, count: times, value }) => (
                <div key={outcome}>
                  <Link to={runsPath(scope, runs, { counted: 'outcomes', outcome })}>
                    {visible(outcome)}: {count(times)}, worth {count(value)}
                  </Link>
                </div>
              ))}
            </td>
          </tr>
        );
      })}
    </Table>
  );
}
