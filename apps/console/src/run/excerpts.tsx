import type { RunEvent } from '@belay/contracts';
import type { ReactNode } from 'react';
import { useApi } from '../api.ts';
import { plural } from '../format.ts';
import { Code, Fold } from '../ui/parts.tsx';
import { Loaded } from '../ui/states.tsx';

/** The fields that were too large for an event. */
export function Excerpts({ event }: { event: RunEvent | undefined }): ReactNode {
  return Object.entries(event?.refs ?? {}).map(([field, { hash, bytes }]) => (
    <Fold
      key={field}
      id={`${event?.seq} whole ${field}`}
      summary={`Shortened here. Show the whole ${field} (${plural(bytes, 'byte')})`}
    >
      <Fetched path={`/agent-runs/${event?.runId}/content/${hash}`} />
    </Fold>
  ));
}

function Fetched({ path }: { path: string }): ReactNode {
  return <Loaded query={useApi(path)}>{(value) => <Code value={value} />}</Loaded>;
}
