import type { RunEvent, Summary } from '@belay/contracts';
import { useMemo, useState, type ReactNode } from 'react';
import { ApiError, useApi } from '../api.ts';
import { count, duration, plural, usd, visible } from '../format.ts';
import { Link } from '../shell/router.tsx';
import { useCan } from '../shell/session.ts';
import { threadPath } from '../threads/path.ts';
import { Badge, Code, Facts, Fold, Heading, Status, Tabs, When } from '../ui/parts.tsx';
import { Loaded } from '../ui/states.tsx';
import { BlockerNotice } from './blocker.tsx';
import { WaitNotices } from './waits.tsx';
import { Excerpts } from './excerpts.tsx';
import { ForkDialog } from './fork-dialog.tsx';
import { useProgress } from './follow.ts';
import { ReceiptPage } from './receipt-view.tsx';
import { ReplayView } from './replay-view.tsx';
import { RunActions } from './run-actions.tsx';
import { tellStory, type Story } from './story.ts';
import { StoryView } from './story-view.tsx';
import { Waterfall } from './waterfall.tsx';

export type Trajectory = Summary & { events: RunEvent[] };

export function RunPage({ runId }: { runId: string }): ReactNode {
  const query = useApi<Trajectory>(`/agent-runs/${runId}`);
  if (query.error instanceof ApiError && query.error.status === 410) return <ReceiptPage runId={runId} />;
  return (
    <>
      {query.error && !query.data && <Heading title="Run" about={<code>{runId}</code>} />}
      <Loaded query={query}>{(run) => <Run run={run} />}</Loaded>
    </>
  );
}

function Run({ run }: { run: Trajectory }): ReactNode {
  const { events, live } = useProgress(run.runId, run.events);
  const story = useMemo(() => tellStory(events), [events]);
  const [forkStep, setForkStep] = useState<number>();
  const onFork = useCan()('runs:write') && !run.undoOf ? setForkStep : undefined;
  const about = (
    <span className="row">
      <Status status={story.status} waitingFor={story.waitingFor} />
      <code>{run.runId}</code>
    </span>
  );
  return (
    <>
      <Heading title={run.title} about={about}>
        <RunActions run={run} story={story} onFork={onFork} />
      </Heading>
      {forkStep !== undefined && (
        <ForkDialog run={run} story={story} step={forkStep} onClose={() => setForkStep(undefined)} />
      )}
      {story.status === 'running' && <BlockerNotice run={run} />}
      <WaitNotices events={events} />
      <div className="with-aside">
        <Tabs
          tabs={{
            story: <StoryView story={story} live={live} onFork={onFork} />,
            events: <RawEvents events={events} />,
            replay: <ReplayView runId={run.runId} />,
          }}
        />
        <aside className="stack">
          <RunFacts run={run} story={story} />
          <Waterfall events={events} />
        </aside>
      </div>
    </>
  );
}

function runLink(runId: string | null | undefined): ReactNode {
  return (
    runId && (
      <Link key={runId} to={`/runs/${runId}`}>
        <code>{runId}</code>
      </Link>
    )
  );
}

function RunFacts({ run, story }: { run: Summary; story: Story }): ReactNode {
  const children = story.entries.flatMap(
    (entry) => (entry.kind === 'call' && entry.called?.childRunId) || [],
  );
  const facts = {
    Definition: (
      <Link to={`/definitions/${run.definition}?version=${run.definitionVersion}`}>
        {run.definition} v{run.definitionVersion}
      </Link>
    ),
    'Asked by': visible(run.requester),
    'Claimed to be for': visible(story.started?.onBehalfOf ?? ''),
    Started: <When at={run.startedAt} />,
    Tokens: count(story.tokens),
    Cost: usd(story.usd),
    Thread: run.thread && <Link to={threadPath(run.definition, run.thread)}>{visible(run.thread)}</Link>,
    Parent: runLink(run.parentRunId),
    'Forked from': runLink(run.forkedFrom?.runId),
    'Retry of': runLink(run.retryOf),
    'Retried by': runLink(run.retriedBy),
    'Undo of': runLink(run.undoOf),
    'Undone by': runLink(run.undoneBy),
    Children: children.length > 0 && [...new Set(children)].map(runLink),
    Log: story.ended ? <Verification runId={run.runId} /> : 'Checked when the run ends',
  };
  return (
    <section className="card padded">
      <Facts facts={facts} />
    </section>
  );
}

function Verification({ runId }: { runId: string }): ReactNode {
  const { data, error } = useApi<{ ok: boolean; events: number; flaws: { where: string; what: string }[] }>(
    `/agent-runs/${runId}/verification`,
  );
  if (!data) return error ? `Not checked: ${visible(error.message)}` : 'Checking…';
  if (data.ok)
    return (
      <>
        <Badge tone="good">Verifies</Badge> <small>{plural(data.events, 'event')}</small>
      </>
    );
  return (
    <>
      <Badge tone="bad">Does not verify</Badge>
      <Code value={data.flaws.map(({ where, what }) => `${where}: ${what}`).join('\n')} />
    </>
  );
}

function RawEvents({ events }: { events: readonly RunEvent[] }): ReactNode {
  const start = Date.parse(events[0]?.at ?? '');
  return (
    <ol className="card events">
      {events.map((event) => (
        <li key={event.seq} id={`raw-${event.seq}`} data-anchor>
          <Fold
            id={`${event.seq} raw`}
            summary={
              <>
                <span className="number">{event.seq}</span>
                <code>{event.type}</code>
                <small>+{duration(Date.parse(event.at) - start)}</small>
              </>
            }
          >
            <Code value={event} />
            <Excerpts event={event} />
          </Fold>
        </li>
      ))}
    </ol>
  );
}
