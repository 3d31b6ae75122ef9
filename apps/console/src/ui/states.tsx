import type { UseQueryResult } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { visible } from '../format.ts';

export function Failure({ error }: { error: Error | null | undefined }): ReactNode {
  return (
    error && (
      <p role="alert" className="notice bad">
        {visible(error.message)}
      </p>
    )
  );
}

export function Empty({ title, children }: { title: string; children?: ReactNode }): ReactNode {
  return (
    <div className="card empty">
      <h2>{title}</h2>
      <p className="muted">{children}</p>
    </div>
  );
}

interface LoadedProps<Data> {
  readonly query: UseQueryResult<Data>;
  readonly children: (data: Data) => ReactNode;
}

/** What has been read stays on the page while a later read fails. */
export function Loaded<Data>({ query, children }: LoadedProps<Data>): ReactNode {
  if (query.data !== undefined) return children(query.data);
  if (!query.error)
    return (
      <div role="status" className="empty muted loading">
        Loading…
      </div>
    );
  return (
    <div role="alert" className="card empty">
      <h2>This could not be loaded</h2>
      <p className="muted">{visible(query.error.message)}</p>
      <button onClick={() => void query.refetch()}>Try again</button>
    </div>
  );
}
