import type { Approval, ApprovalPage } from '@belay/contracts';
import { useQuery, type UseQueryResult } from '@tanstack/react-query';
import { useState, type ComponentProps, type ReactNode } from 'react';
import { ask, LIVE, useApi, withQuery } from '../api.ts';
import { Link, useUrl } from '../shell/router.tsx';
import { Heading, Pager } from '../ui/parts.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { ApprovalCard } from './approval-card.tsx';
import { pathOf, useDecisions } from './decide.ts';
import { Selection } from './selection.tsx';
import { mayChange } from './standing.ts';

const PAGE_SIZE = 25;

export function usePending(cursor: string | null): UseQueryResult<ApprovalPage> {
  return useApi(withQuery('/approvals', { limit: PAGE_SIZE, cursor }), LIVE);
}

export function ApprovalsPage({ id }: { id: string | undefined }): ReactNode {
  const cursor = useUrl().searchParams.get('cursor');
  const page = usePending(cursor);
  if (id !== undefined) return <OneApproval id={id} />;
  return (
    <>
      <Heading title="Approvals" about="Calls that wait for a person." />
      <Loaded query={page}>{({ approvals }) => <Inbox key={cursor} pending={approvals} />}</Loaded>
      <Pager next={page.data?.nextCursor ?? null} />
    </>
  );
}

function OneApproval({ id }: { id: string }): ReactNode {
  const decisions = useDecisions();
  return (
    <>
      <Heading title="Approval" about={<Link to="/approvals">All approvals</Link>} />
      <Loaded query={useApi<Approval>(pathOf({ approvalId: id }), LIVE)}>
        {(approval) => <ApprovalCard approval={approval} decisions={decisions} />}
      </Loaded>
    </>
  );
}

/** A card keeps its place once it is decided, and new ones go last, so no button moves under the pointer. */
function Inbox({ pending }: { pending: Approval[] }): ReactNode {
  const [shown, setShown] = useState(pending);
  const [chosen, setChosen] = useState<readonly string[]>([]);
  const decisions = useDecisions();
  const waiting = new Map(pending.map((approval) => [approval.approvalId, approval]));
  const fresh = pending.filter(({ approvalId }) => !shown.some((seen) => seen.approvalId === approvalId));
  if (fresh.length > 0) {
    const kept =
      shown.length < 4 * PAGE_SIZE ? shown : shown.filter(({ approvalId }) => waiting.has(approvalId));
    setShown([...kept, ...fresh]);
  }
  if (shown.length === 0)
    return <Empty title="Nothing is waiting">A call that needs a decision appears here by itself.</Empty>;
  const reviews = pending.filter(
    ({ kind, barred, approvalId }) => kind === 'review' && !barred && !decisions.own.has(approvalId),
  );
  return (
    <>
      <Selection reviews={reviews} chosen={chosen} onChoose={setChosen} decisions={decisions} />
      {shown.map((approval) => {
        const { approvalId } = approval;
        const disabled = !reviews.some((it) => it.approvalId === approvalId);
        const checked = !disabled && chosen.includes(approvalId);
        const onChange = (): void =>
          setChosen(checked ? chosen.filter((id) => id !== approvalId) : [...chosen, approvalId]);
        return (
          <InboxCard
            key={approvalId}
            approval={waiting.get(approvalId) ?? approval}
            listed={waiting.has(approvalId) && !decisions.own.has(approvalId)}
            decisions={decisions}
            choice={{ checked, disabled, onChange }}
          />
        );
      })}
    </>
  );
}

/** A card that the list no longer speaks for is read by itself, until nothing more can become of its call. */
function InboxCard({
  listed,
  ...card
}: ComponentProps<typeof ApprovalCard> & { listed: boolean }): ReactNode {
  const path = pathOf(card.approval);
  const { data } = useQuery({
    queryKey: [path],
    queryFn: () => ask<Approval>(path),
    enabled: ({ state }) => !listed && (state.data === undefined || mayChange(state.data)),
    refetchInterval: LIVE,
  });
  return <ApprovalCard {...card} approval={listed ? card.approval : (data ?? card.approval)} />;
}
