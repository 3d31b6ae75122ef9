import type { Approval, ApprovalDecision, ApprovalDetails } from '@belay/contracts';
import { useQuery, type UseQueryResult } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import { ask, LIVE, SLOW, useAction, useApi } from '../api.ts';
import { useHalts } from '../definitions/halts.tsx';
import { duration, moment, titled, visible } from '../format.ts';
import { useNow } from '../ui/now.ts';
import { Badge, Prose, When } from '../ui/parts.tsx';
import { Failure, Loaded } from '../ui/states.tsx';
import { isConflict, pathOf, type Decisions } from './decide.ts';
import { EditDialog, RejectDialog } from './dialogs.tsx';
import { isUnread, LaterMessages, LeadUpTo } from './lead-up.tsx';
import { Outcome } from './outcome.tsx';
import { Request } from './request.tsx';
import { Settlements } from './settlements.tsx';
import { standingOf, stillNeeded } from './standing.ts';

interface Props {
  readonly approval: Approval;
  readonly decisions: Decisions;
  /** For a card that can be selected. */
  readonly choice?: { checked: boolean; disabled: boolean; onChange: () => void };
}

const SOON_MS = 10 * 60_000;

/** They never change, so they are read until that succeeds and no more. */
function useDetails(approval: Approval): UseQueryResult<ApprovalDetails> {
  const path = `${pathOf(approval)}/details`;
  return useQuery({
    queryKey: [path],
    queryFn: () => ask<ApprovalDetails>(path),
    staleTime: 'static',
    refetchInterval: ({ state }) => state.data === undefined && LIVE,
  });
}

export function ApprovalCard({ approval, decisions, choice }: Props): ReactNode {
  const { kind, tool, status, expiresAt } = approval;
  const details = useDetails(approval);
  const { tone, badge } = standingOf(approval);
  return (
    <article className={`card approval ${status} ${tone}`} aria-label={visible(tool)}>
      <header className="stack tight">
        <div className="row">
          {choice && kind === 'review' && (
            <input type="checkbox" aria-label={`Select ${visible(tool)}`} {...choice} />
          )}
          <h2>{visible(titled(tool))}</h2>
          <Badge tone={tone}>{badge}</Badge>
          <div className="row aside">
            <small>
              {approval.definition} · <When at={approval.requestedAt} />
            </small>
            {status === 'pending' && expiresAt && <TimeLeft until={expiresAt} />}
          </div>
        </div>
        <Prose text={details.data?.description ?? ''} />
      </header>
      <div className="halves">
        <Request approval={approval} details={details.data} />
        <div className="stack">
          <Loaded query={details}>{({ leadUp }) => <LeadUpTo approval={approval} leadUp={leadUp} />}</Loaded>
        </div>
      </div>
      <Footer approval={approval} decisions={decisions} details={details.data} />
    </article>
  );
}

function TimeLeft({ until }: { until: string }): ReactNode {
  const left = Date.parse(until) - useNow();
  return (
    <small
      className={left < SOON_MS ? 'last error' : 'last'}
      title={`It is rejected unless someone decides by ${moment(until)}`}
    >
      {left > 0 ? `${duration(Math.ceil(left / 1000) * 1000)} left to decide` : 'Expiring'}
    </small>
  );
}

function Footer({
  approval,
  decisions,
  details,
}: Props & { details: ApprovalDetails | undefined }): ReactNode {
  const { approvalId, kind, status, voted, barred, editable, laterMessages = [] } = approval;
  const [dialog, setDialog] = useState<'edit' | 'reject'>();
  const [seen, onSeen] = useState<string>();
  const act = (decision: ApprovalDecision): Promise<Approval> => decisions.decide(approval, decision);
  const { mutate: press, error, isPending: busy } = useAction(act);
  const answer = decisions.own.get(approvalId);
  // A vote that left it pending is not the decision that ended it.
  const isOwn = answer !== undefined && answer.status !== 'pending';
  const reading = { messages: laterMessages, seen, onSeen };
  const shared = { approval, isOwn, act, onClose: () => setDialog(undefined) };
  const pending = status === 'pending';
  return (
    <footer className="stack tight">
      {pending && <HaltWarning approval={approval} />}
      {pending && details?.spends && <BudgetWarning approval={approval} />}
      {pending && <LaterMessages reading={reading} />}
      {pending && voted && (
        <p role="status" className="notice other">
          Your approval is counted. The call is not made yet: it still needs {visible(stillNeeded(approval))}.
        </p>
      )}
      {pending && barred && <p className="muted">{visible(barred)}</p>}
      {pending && kind === 'uncertain' && <Settlements approval={approval} press={press} busy={busy} />}
      {pending && kind !== 'uncertain' && !barred && (
        <div className="row choices">
          <button
            className="primary"
            disabled={busy || voted || isUnread(reading)}
            onClick={() => press({ decision: 'approve', seen })}
          >
            {kind === 'confirm' ? 'Confirm' : 'Approve'}
          </button>
          {kind === 'review' && editable?.length !== 0 && (
            <button disabled={details === undefined} onClick={() => setDialog('edit')}>
              Edit
            </button>
          )}
          <button className="danger" onClick={() => setDialog('reject')}>
            Reject
          </button>
        </div>
      )}
      {pending && <Failure error={error} />}
      {!pending && isConflict(error) && !isOwn && (
        <p role="alert">Your click changed nothing, since this has already ended.</p>
      )}
      {!pending && <Outcome approval={approval} isOwn={isOwn} />}
      {dialog === 'reject' && <RejectDialog {...shared} />}
      {dialog === 'edit' && details && <EditDialog {...shared} details={details} reading={reading} />}
    </footer>
  );
}

function HaltWarning({ approval: { definition, tool, runEnded } }: { approval: Approval }): ReactNode {
  const halt = useHalts().find(
    (it) => (it.definition ?? definition) === definition && (it.tool ?? tool) === tool,
  );
  if (halt === undefined || runEnded) return null;
  return <p className="notice warn">A halt is in force, so this call will be held until it is lifted.</p>;
}

/** The list of approvals does not say this, so the approval is read by itself. */
function BudgetWarning({ approval }: { approval: Approval }): ReactNode {
  const reason = useApi<Approval>(pathOf(approval), SLOW).data?.overBudget;
  if (reason === undefined) return null;
  return <p className="notice warn">If approved now, this call would be refused. {visible(reason)}</p>;
}
