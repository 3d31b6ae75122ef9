import type { Approval } from '@belay/contracts';
import type { ReactNode } from 'react';
import { visible } from '../format.ts';
import { Link } from '../shell/router.tsx';
import { When } from '../ui/parts.tsx';
import { pathOf } from './decide.ts';
import { standingOf, stillNeeded, verdictOf } from './standing.ts';

/** How an approval ended, and what then became of its call. */
export function Outcome({ approval, isOwn }: { approval: Approval; isOwn: boolean }): ReactNode {
  const { tone, sentence } = standingOf(approval);
  const next = approval.call?.approvalId;
  return (
    <div role="status" className={`notice outcome ${tone}`}>
      <p className="prose">{visible(verdictOf(approval, isOwn))}</p>
      <p className="prose">
        <strong>{visible(sentence ?? '')}</strong>{' '}
        {next && <Link to={pathOf({ approvalId: next })}>Open the new request</Link>}
      </p>
    </div>
  );
}

export function Votes({ approval }: { approval: Approval }): ReactNode {
  const { votes = [], status } = approval;
  const needed = status === 'pending' && stillNeeded(approval);
  if (!needed && votes.length === 0) return null;
  return (
    <section className="stack tight">
      <h3>Who must approve</h3>
      <ul className="votes">
        {votes.map(({ by, roles, at, note }) => (
          <li key={`${by} ${at}`} className="good">
            {visible(
              `${by}${roles.length > 0 ? ` (${roles.join(', ')})` : ''} approved${note ? `: ${note}` : ''}`,
            )}{' '}
            <small>
              <When at={at} />
            </small>
          </li>
        ))}
        {needed && <li className="warn">Still needs {visible(needed)}</li>}
      </ul>
    </section>
  );
}
