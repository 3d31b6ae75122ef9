import type { RunPage, RunShare, Summary, UsageFigure } from '@belay/contracts';
import type { ReactNode } from 'react';
import { count, duration, plural, usd, visible } from '../format.ts';
import { costOf } from '../overview/totals.ts';
import { Link } from '../shell/router.tsx';
import { Badge, Status, Table, When } from '../ui/parts.tsx';

interface Figure {
  /** Completes "These are the runs that …". */
  readonly counts: string;
  /** The column that says what each run adds. */
  readonly column?: string;
  readonly describe?: (share: RunShare) => string;
}

const FIGURES: Readonly<Record<UsageFigure, Figure>> = {
  runs: { counts: 'started on those days, apart from undos' },
  cost: { counts: 'paid for a model call on those days, with their tokens and cost on those days' },
  denials: {
    counts: 'had a call denied on those days',
    column: 'Calls denied',
    describe: (share) => count(share.count),
  },
  approvals: {
    counts: 'had an approval decided, expired or withdrawn on those days',
    column: 'Waited',
    describe: (share) => `${duration(share.sum)} for ${plural(share.count, 'approval')}`,
  },
  outcomes: {
    counts: 'have that outcome on those days',
    column: 'Outcomes',
    describe: (share) => `${count(share.count)}, worth ${count(share.sum)}`,
  },
};

interface Cost {
  readonly tokens: number;
  readonly usd: number;
  readonly unpriced: boolean;
}

/** A child run has a row of its own, so its cost is left out of its parent's. */
function ownCost(run: Summary, share: RunShare | undefined): Cost {
  const own = run.own ?? run;
  return { tokens: share?.count ?? own.tokens, usd: share?.sum ?? own.usd ?? 0, unpriced: own.usd === null };
}

/** `counted` names the figure of the overview that the runs were chosen by. */
export function RunTable({ page, counted }: { page: RunPage; counted: string | null }): ReactNode {
  const { runs, total, shares } = page;
  const figure = Object.entries(FIGURES).find(([name]) => name === counted)?.[1];
  const rows = runs.map((run) => {
    const share = shares?.[run.runId];
    const cost = ownCost(run, counted === 'cost' ? share : undefined);
    return { run, cost, adds: share && figure?.describe?.(share) };
  });
  const cost = costOf({
    usd: rows.reduce((all, row) => all + row.cost.usd, 0),
    unpriced: rows.some((row) => row.cost.unpriced),
  });
  const columns = ['Intent', 'Status', 'Definition', 'Asked by', 'Started', '#Took', '#Tokens', '#Cost'];
  return (
    <>
      <div>
        <p role="status">
          <strong>{plural(total, 'run')}</strong>. Cost
          {runs.length < total && ` of the ${count(runs.length)} on this page`}: {cost}
        </p>
        {figure && (
          <small>
            These are the runs that {figure.counts}. The overview also counts runs that have been erased or
            have expired.
          </small>
        )}
      </div>
      <Table narrow={2} columns={figure?.column ? [...columns, `#${figure.column}`] : columns}>
        {rows.map((row) => (
          <RunRow key={row.run.runId} {...row} />
        ))}
      </Table>
    </>
  );
}

function RunRow({ run, cost, adds }: { run: Summary; cost: Cost; adds: string | undefined }): ReactNode {
  return (
    <tr>
      <td className="wide clipped">
        {run.parentRunId !== null && <Badge tone="plain">Child</Badge>}{' '}
        <Link to={`/runs/${run.runId}`}>{visible(run.title.trim()) || run.runId}</Link>
        <small className="on-phone">
          {run.definition} v{run.definitionVersion}, <When at={run.startedAt} />
        </small>
      </td>
      <td>
        <Status status={run.status} waitingFor={run.waitingFor} waits={run.waits} />
        {run.blockedBy && (
          <small title={visible(run.blockedBy.detail)}> blocked by {run.blockedBy.kind}</small>
        )}
      </td>
      <td>
        {run.definition} <small>v{run.definitionVersion}</small>
      </td>
      <td className="muted brief clipped">{visible(run.requester)}</td>
      <td className="muted">
        <When at={run.startedAt} />
      </td>
      <td className="number">
        {run.endedAt && duration(Date.parse(run.endedAt) - Date.parse(run.startedAt))}
      </td>
      <td className="number">{count(cost.tokens)}</td>
      <td className="number" title={run.own && `${usd(run.usd)} with its child runs`}>
        {costOf(cost)}
      </td>
      {adds !== undefined && <td className="number">{adds}</td>}
    </tr>
  );
}
