import type { SourcedValue } from '@belay/contracts';
import type { ReactNode } from 'react';
import { visible } from '../format.ts';
import { Link } from '../shell/router.tsx';
import { Badge } from '../ui/parts.tsx';

/** Where the guard found each value of a call's grounded arguments. */
export function Sources({ sources = [] }: { sources: readonly SourcedValue[] | undefined }): ReactNode {
  return sources.map(({ arg, value, source }, index) => (
    <p key={index} className="rule">
      <code>{visible(`${arg} ${JSON.stringify(value)}`)}</code>{' '}
      {source === null ? (
        <Badge tone="bad">No source</Badge>
      ) : (
        <>
          is from {source.from === 'user' ? 'the user' : visible(source.from)},{' '}
          <Link to={`/runs/${source.runId}`}>event {source.seq}</Link>
        </>
      )}
    </p>
  ));
}
