import type { RunPage, Summary } from '@belay/contracts';
import type { ReactNode } from 'react';
import { LIVE, useApi, withQuery } from '../api.ts';
import { visible } from '../format.ts';

/** No event tells of a missing worker, so this asks. The list gives the summary without the run's events. */
export function BlockerNotice({ run: { definition, intentId } }: { run: Summary }): ReactNode {
  const page = useApi<RunPage>(withQuery('/agent-runs', { definition, intentId }), LIVE);
  const blocker = page.data?.runs[0]?.blockedBy;
  return (
    blocker && (
      <p role="status" className="notice warn">
        {visible(blocker.detail)}
      </p>
    )
  );
}
