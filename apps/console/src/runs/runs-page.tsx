import type { RunPage as Page, Summary } from '@belay/contracts';
import { useState, type ReactNode } from 'react';
import { LIVE, useApi, withQuery } from '../api.ts';
import { useDefinitionOptions } from '../definitions/use-definitions.ts';
import { count, duration, usd, visible, words } from '../format.ts';
import { RunPage } from '../run/run-page.tsx';
import { changed, Link, navigate, useUrl } from '../shell/router.tsx';
import { useCan } from '../shell/session.ts';
import { Filter, Form, textOf, type Option } from '../ui/forms.tsx';
import { Heading, Pager, Status, STATUS_TONES, Table, When } from '../ui/parts.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { StartRun } from './start-run.tsx';

const PARAMETERS = ['definition', 'status', 'thread', 'requester', 'cursor'];
const STATUSES = Object.keys(STATUS_TONES).map((status): Option => [status, words(status)]);

export function RunsPage({ id }: { id: string | undefined }): ReactNode {
  return id === undefined ? <RunList /> : <RunPage runId={id} />;
}

function RunList(): ReactNode {
  const { searchParams } = useUrl();
  const query = Object.fromEntries(PARAMETERS.map((name) => [name, searchParams.get(name)]));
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
      <div className="row">
        <Filter
          name="definition"
          label="Definition"
          options={[['', 'All definitions'], ...useDefinitionOptions()]}
        />
        <Filter name="status" label="Status" options={[['', 'Any status'], ...STATUSES]} />
        {['thread', 'requester'].map((name) => (
          <Form
            key={name}
            onSubmit={(form) => navigate(changed({ [name]: textOf(form, name), cursor: null }))}
          >
            <input
              key={query[name]}
              name={name}
              aria-label={words(name)}
              placeholder={words(name)}
              defaultValue={query[name] ?? ''}
              size={10}
            />
          </Form>
        ))}
        {filtered && <Link to="/runs">Clear</Link>}
      </div>
      <Loaded query={page}>
        {({ runs }) =>
          runs.length === 0 ? (
            <Empty title={filtered ? 'No run matches' : 'No runs yet'}>
              {filtered
                ? 'Try fewer filters.'
                : 'A run appears here as soon as an intent, a trigger or an MCP client starts it.'}
            </Empty>
          ) : (
            <Table
              narrow={2}
              columns={['Intent', 'Status', 'Definition', 'Asked by', 'Started', '#Took', '#Tokens', '#Cost']}
            >
              {runs.map((run) => (
                <RunRow key={run.runId} run={run} />
              ))}
            </Table>
          )
        }
      </Loaded>
      <Pager next={page.data?.nextCursor ?? null} />
      {starting && <StartRun onClose={() => setStarting(false)} />}
    </>
  );
}

function RunRow({ run }: { run: Summary }): ReactNode {
  return (
    <tr>
      <td className="wide clipped">
        <Link to={`/runs/${run.runId}`}>{visible(run.title.trim()) || run.runId}</Link>
      </td>
      <td>
        <Status status={run.status} />
        {(run.waitingFor === 'event' || run.waitingFor === 'time') && (
          <small> for {run.waits?.find(({ event }) => event)?.event ?? run.waitingFor}</small>
        )}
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
      <td className="number">{count(run.tokens)}</td>
      <td className="number">{usd(run.usd)}</td>
    </tr>
  );
}
