import type { Approval } from '@belay/contracts';
import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { ask } from '../api.ts';
import { visible } from '../format.ts';
import type { Trajectory } from '../run/run-page.tsx';
import { leadUpTo, tellStory } from '../run/story.ts';
import { Link } from '../shell/router.tsx';
import { Facts } from '../ui/parts.tsx';
import { Loaded } from '../ui/states.tsx';

export function Background({ approval: { runId, callId } }: { approval: Approval }): ReactNode {
  // What came before a call never changes, so it is read once.
  const query = useQuery({
    queryKey: ['background', runId, callId],
    staleTime: 'static',
    queryFn: async () => {
      const { title, requester, events } = await ask<Trajectory>(`/agent-runs/${runId}`);
      return { title, requester, ...leadUpTo(tellStory(events), callId) };
    },
  });
  return (
    <div className="stack tight">
      <h4>What led to it</h4>
      <Loaded query={query}>
        {({ title, requester, said, earlier }) => (
          <Facts
            facts={{
              Intent: <Link to={`/runs/${runId}`}>{visible(title)}</Link>,
              'Asked by': visible(requester),
              'Earlier calls': visible(earlier.join(', ')),
              'The agent said': visible(said),
            }}
          />
        )}
      </Loaded>
    </div>
  );
}
