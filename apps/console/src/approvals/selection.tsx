import type { Approval, ApprovalDecision } from '@belay/contracts';
import { useState, type ReactNode } from 'react';
import { useAction } from '../api.ts';
import { Failure } from '../ui/states.tsx';
import { RejectDialog } from './approval-card.tsx';
import { decide } from './decide.ts';

interface Props {
  readonly reviews: readonly Approval[];
  readonly chosen: readonly string[];
  readonly onChoose: (approvalIds: string[]) => void;
}

/** Decides several reviews at once. An uncertain call is always settled by itself. */
export function Selection({ reviews, chosen, onChoose }: Props): ReactNode {
  const selected = reviews.filter(({ approvalId }) => chosen.includes(approvalId));
  const [rejecting, setRejecting] = useState(false);
  const { mutate, error, isPending } = useAction(async (decision: ApprovalDecision) => {
    const results = await Promise.allSettled(selected.map((approval) => decide(approval, decision)));
    const failures = results.flatMap((result) =>
      result.status === 'rejected' && result.reason instanceof Error ? result.reason.message : [],
    );
    if (failures.length > 0)
      throw new Error(
        `${failures.length} of ${results.length} could not be decided. ${[...new Set(failures)].join(' ')}`,
      );
  });
  const all = selected.length > 0 && selected.length === reviews.length;
  return (
    <>
      <div className="row between selection">
        <label className="check">
          <input
            type="checkbox"
            disabled={reviews.length === 0}
            checked={all}
            onChange={() => onChoose(all ? [] : reviews.map(({ approvalId }) => approvalId))}
          />
          {selected.length === 0 ? 'Select all' : `${selected.length} selected`}
        </label>
        {selected.length > 0 && (
          <div className="row">
            <button disabled={isPending} onClick={() => mutate({ decision: 'approve' })}>
              Approve selected
            </button>
            <button disabled={isPending} onClick={() => setRejecting(true)}>
              Reject selected
            </button>
          </div>
        )}
      </div>
      <Failure error={error} />
      {rejecting && (
        <RejectDialog act={async (decision) => mutate(decision)} onClose={() => setRejecting(false)} />
      )}
    </>
  );
}
