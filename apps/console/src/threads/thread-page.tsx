import type { RunPage, ThreadPage as Page } from '@belay/contracts';
import { useEffect, useRef, type ReactNode } from 'react';
import { LIVE, useApi, withQuery } from '../api.ts';
import { hasReturned, showEnd } from '../shell/place.ts';
import { changed, Link, useUrl } from '../shell/router.tsx';
import { useCan } from '../shell/session.ts';
import { Heading } from '../ui/parts.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { threadPath } from './path.ts';
import { ReplyBox } from './reply-box.tsx';
import { TurnView } from './turn-view.tsx';

const TURNS_IN_PAGE = 50;
/** Pending calls are looked for in this many of the thread's latest runs. */
const RUNS_READ = 200;
/** Someone who is this near the end of the page is following the conversation. */
const FOLLOWING_PX = 400;

export function ThreadPage({ id: definition }: { id: string | undefined }): ReactNode {
  const { pathname, searchParams } = useUrl();
  // The layout shows no page at a path that cannot be decoded.
  const thread = decodeURIComponent(pathname.split('/')[3] ?? '');
  if (!definition || !thread) return <Empty title="Open a conversation from one of its runs" />;
  const cursor = searchParams.get('cursor');
  return <Thread key={cursor} definition={definition} thread={thread} cursor={cursor} />;
}

interface Props {
  readonly definition: string;
  readonly thread: string;
  /** Null for the latest turns. */
  readonly cursor: string | null;
}

function Thread({ definition, thread, cursor }: Props): ReactNode {
  const query = { order: 'newest', limit: TURNS_IN_PAGE, cursor };
  const page = useApi<Page>(withQuery(threadPath(definition, thread), query), LIVE);
  const runs = useApi<RunPage>(withQuery('/agent-runs', { definition, thread, limit: RUNS_READ }), LIVE);
  const mayReply = useCan()('runs:write');
  const about = (
    <>
      A conversation with {definition}, oldest first.{' '}
      <Link to={withQuery('/runs', { definition, thread })}>List its runs</Link>
    </>
  );
  return (
    <div className="stack conversation">
      <Heading title={thread} about={about} />
      <Loaded query={page}>
        {({ turns, nextCursor }) => (
          <>
            {nextCursor && <Link to={changed({ cursor: nextCursor })}>Earlier turns</Link>}
            <ol className="card turns" aria-label="Turns">
              {turns.map((turn) => (
                <TurnView
                  key={turn.runId}
                  turn={turn}
                  run={runs.data?.runs.find(({ runId }) => runId === turn.runId)}
                />
              ))}
            </ol>
            {cursor && <Link to={changed({ cursor: null })}>Latest turns</Link>}
            {!cursor && mayReply && <ReplyBox definition={definition} thread={thread} turns={turns} />}
            <KeepToEnd news={turns.at(-1)} />
          </>
        )}
      </Loaded>
    </div>
  );
}

function KeepToEnd({ news }: { news: unknown }): null {
  const seen = useRef(news);
  useEffect(() => {
    if (!hasReturned()) showEnd();
  }, []);
  useEffect(() => {
    const isFollowing = document.documentElement.scrollHeight - scrollY - innerHeight < FOLLOWING_PX;
    if (seen.current !== news && isFollowing) showEnd();
    seen.current = news;
  }, [news]);
  return null;
}
