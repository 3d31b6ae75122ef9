import type { Replay } from '@belay/contracts';
import type { ReactNode } from 'react';
import { useApi } from '../api.ts';
import { plural } from '../format.ts';
import { Code, Prose } from '../ui/parts.tsx';
import { Empty, Loaded } from '../ui/states.tsx';

export function ReplayView({ runId }: { runId: string }): ReactNode {
  return (
    <Loaded query={useApi<Replay>(`/agent-runs/${runId}/replay`)}>
      {({ events, prompts, verdicts, difference }) =>
        difference === null ? (
          <Empty title="The replay agrees with the log">
            {plural(events, 'event')}, {plural(prompts, 'prompt')} and {plural(verdicts, 'verdict')} came out
            the same. No model or tool was called.
          </Empty>
        ) : (
          <section className="card padded stack">
            <h2>The replay differs at event {difference.seq}</h2>
            <Prose text={difference.message} />
            {(difference.recorded ?? difference.derived) !== undefined && (
              <Code value={{ recorded: difference.recorded, derived: difference.derived }} />
            )}
          </section>
        )
      }
    </Loaded>
  );
}
