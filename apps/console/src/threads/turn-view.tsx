import type { ApprovalPage, Confirmation, Summary, Turn } from '@belay/contracts';
import type { ReactNode } from 'react';
import { LIVE, useApi, withQuery } from '../api.ts';
import { standingOf } from '../approvals/standing.ts';
import { awaited, titled, visible, words } from '../format.ts';
import { Attachments } from '../run/attachments.tsx';
import { Link } from '../shell/router.tsx';
import { useCan } from '../shell/session.ts';
import { Arguments, Badge, Prose, STATUS_TONES, When, type Tone } from '../ui/parts.tsx';

const TONES: Readonly<Record<Turn['status'], Tone>> = {
  ...STATUS_TONES,
  queued: 'plain',
  confirming: 'other',
};

const CONFIRMATIONS: Readonly<Record<Confirmation['state'], readonly [Tone, string]>> = {
  asked: ['other', 'Waits for the customer'],
  declined: ['plain', 'Declined'],
  withdrawn: ['plain', 'Not confirmed'],
  pending: ['accent', 'Confirmed'],
  made: ['good', 'Made'],
  failed: ['bad', 'Not made'],
  unknown: ['warn', 'Effect unknown'],
};

/** The list of runs may be behind the thread, so `run` may be missing. */
export function TurnView({ turn, run }: { turn: Turn; run: Summary | undefined }): ReactNode {
  const { runId, status, startedAt, message, reply } = turn;
  const pending = run?.pending ?? [];
  return (
    <li id={`turn-${runId}`} data-anchor className="stack tight">
      <div className="row">
        <small>
          <When at={startedAt} />
          {message === null && ` · The result of ${visible(titled(run?.resultOf?.tool ?? 'a call'))}`}
        </small>
        {status !== 'completed' && (
          <Badge tone={TONES[status]}>
            {words(status)}
            {status === 'waiting' && ` ${awaited(run?.waitingFor ?? null, run?.waits)}`}
          </Badge>
        )}
        <small className="last">
          <Link to={`/runs/${runId}`}>Open the run</Link>
        </small>
      </div>
      <ol className="messages">
        {message && (
          <li className="user">
            <small>User</small>
            <Prose text={message.text} />
            <Attachments event={{ runId, attachments: [...message.attachments] }} />
          </li>
        )}
        {reply.map((part, index) => (
          <li key={index} className={`assistant ${part.type}`}>
            {part.type === 'text' ? (
              <>
                <small>Agent</small>
                <Prose text={part.text} />
              </>
            ) : (
              <Confirmed call={part} />
            )}
          </li>
        ))}
      </ol>
      {(pending.length > 0 || status === 'waiting' || status === 'confirming') && (
        <WaitingCalls runId={runId} pending={pending} />
      )}
    </li>
  );
}

function Confirmed({ call: { tool, args, state } }: { call: Confirmation }): ReactNode {
  const [tone, label] = CONFIRMATIONS[state];
  return (
    <div className="stack tight">
      <div className="row">
        <strong>{visible(titled(tool))}</strong>
        <Badge tone={tone}>{label}</Badge>
      </div>
      <Arguments args={args} />
    </div>
  );
}

/** The calls that went on in the background, and any other that the reader may decide. */
function WaitingCalls({
  runId,
  pending,
}: {
  runId: string;
  pending: NonNullable<Summary['pending']>;
}): ReactNode {
  const path = useCan()('approvals:decide') && withQuery('/approvals', { runId });
  const approvals = useApi<ApprovalPage>(path, LIVE).data?.approvals ?? [];
  const calls = new Map([...pending, ...approvals].map(({ callId, tool }) => [callId, tool]));
  return [...calls].map(([callId, tool]) => {
    const approval = approvals.find((it) => it.callId === callId);
    return (
      <p key={callId} className="notice warn row">
        {visible(titled(tool))} is pending.
        {approval && <Link to={`/approvals/${approval.approvalId}`}>{standingOf(approval).badge}</Link>}
      </p>
    );
  });
}
