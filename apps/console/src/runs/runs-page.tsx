import type { RunPage as Page } from '@belay/contracts';
import { useState, type ReactNode } from 'react';
import { LIVE, useApi, withQuery } from '../api.ts';
import { RunPage } from '../run/run-page.tsx';
import { useUrl } from '../shell/router.tsx';
import { useCan } from '../shell/session.ts';
import { Heading, Pager } from '../ui/parts.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { FILTERS, RunFilters } from './run-filters.tsx';
import { RunTable } from './run-table.tsx';
import { StartRun } from './start-run.tsx';

export function RunsPage({ id }: { id: string | undefined }): ReactNode {
  return id === undefined ? <RunList /> : <RunPage runId={id} />;
}

function RunList(): ReactNode {
  const { searchParams } = useUrl();
  const query = Object.fromEntries([...FILTERS, 'cursor'].map((name) => [name, searchParams.get(name)]));
  const page = useApi<Page>(withQuery('/agent-runs', query), LIVE);
  const [starting, setStarting] = useState(false);
  const filtered = Object.values(query).some(Boolean);
  return (
    <>
      <Heading title="Runs" about="Newest first. The list updates by itself.">
        {useCan()('runs:write') && (
          <button className="primary" onClick={() => setStarting(true)}>
            Start a run
          </button>
        )}
      </Heading>
      <RunFilters />
      <Loaded query={page}>
        {(found) =>
          found.runs.length === 0 ? (
            <Empty title={filtered ? 'No run matches' : 'No runs yet'}>
              {filtered
                ? 'Try fewer filters or fewer words. A search finds whole words only, and no run that has been erased or has expired.'
                : 'A run appears here as soon as an intent, a trigger or an MCP client starts it.'}
            </Empty>
          ) : (
            <RunTable page={found} counted={searchParams.get('counted')} />
          )
        }
      </Loaded>
      <Pager next={page.data?.nextCursor ?? null} />
      {starting && <StartRun onClose={() => setStarting(false)} />}
    </>
  );
}
