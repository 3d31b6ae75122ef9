import type { Approval, ApprovalPage } from '@belay/contracts';
import type { UseQueryResult } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import { LIVE, useApi, withQuery } from '../api.ts';
import { Link, useUrl } from '../shell/router.tsx';
import { Heading, Pager } from '../ui/parts.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { ApprovalCard } from './approval-card.tsx';
import { Selection } from './selection.tsx';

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
  return (
    <>
      <Heading title="Approval" about={<Link to="/approvals">All approvals</Link>} />
      <Loaded query={useApi<Approval>(`/approvals/${id}`, LIVE)}>
        {(approval) => <ApprovalCard approval={approval} />}
      </Loaded>
    </>
  );
}

/** A card keeps its place once it is decided, and new ones go last, so no button moves under the pointer. */
function Inbox({ pending }: { pending: Approval[] }): ReactNode {
  const [shown, setShown] = useState(pending);
  const [chosen, setChosen] = useState<readonly string[]>([]);
  const waiting = new Set(pending.map(({ approvalId }) => approvalId));
  const fresh = pending.filter(({ approvalId }) => !shown.some((seen) => seen.approvalId === approvalId));
  if (fresh.length > 0) {
    const kept =
      shown.length < 4 * PAGE_SIZE ? shown : shown.filter(({ approvalId }) => waiting.has(approvalId));
    setShown([...kept, ...fresh]);
  }
  if (shown.length === 0)
    return <Empty title="Nothing is waiting">A call that needs a decision appears here by itself.</Empty>;
  const reviews = pending.filter(({ kind }) => kind === 'review');
  return (
    <>
      <Selection reviews={reviews} chosen={chosen} onChoose={setChosen} />
      {shown.map((approval) => {
        const { approvalId } = approval;
        const checked = chosen.includes(approvalId);
        const onChange = (): void =>
          setChosen(checked ? chosen.filter((id) => id !== approvalId) : [...chosen, approvalId]);
        return (
          <InboxCard
            key={approvalId}
            approval={approval}
            gone={!waiting.has(approvalId)}
            choice={{ checked, onChange }}
          />
        );
      })}
    </>
  );
}

function InboxCard({
  approval,
  gone,
  choice,
}: {
  approval: Approval;
  gone: boolean;
  choice: { checked: boolean; onChange: () => void };
}): ReactNode {
  const { data } = useApi<Approval>(gone && `/approvals/${approval.approvalId}`);
  return <ApprovalCard approval={data ?? approval} choice={choice} />;
}
