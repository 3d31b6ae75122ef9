import type { Approval, ApprovalDecision, Decision } from '@belay/contracts';
import { useState, type ReactNode } from 'react';
import { useAction } from '../api.ts';
import { asJson, duration, parseObject, visible, words } from '../format.ts';
import { DECIDED } from '../run/notes.ts';
import { useCan } from '../shell/session.ts';
import { Dialog, Field, textOf } from '../ui/forms.tsx';
import { useNow } from '../ui/now.ts';
import { Arguments, Badge, Prose, When } from '../ui/parts.tsx';
import { Failure } from '../ui/states.tsx';
import { Background } from './background.tsx';
import { decide } from './decide.ts';

type Act = (decision: ApprovalDecision) => Promise<unknown>;

interface Props {
  readonly approval: Approval;
  readonly choice?: { checked: boolean; onChange: () => void };
}

type Settlement = readonly [decision: Decision, label: string, meaning: string];

const SETTLEMENTS: readonly Settlement[] = [
  ['happened', 'It happened', 'You found the effect. The run goes on as if the call had succeeded.'],
  ['retry', 'Try again', 'You found no effect. The call is sent again, so it acts twice if you are wrong.'],
  ['abandon', 'Abandon', 'The call is not sent again, and the agent is told that it was given up.'],
];

const SETTLEMENTS_AFTER_END: readonly Settlement[] = [
  ['happened', 'It happened', 'You found the effect. Its amount stays spent.'],
  ['retry', 'It did not happen', 'You found no effect. Its amount is freed, and nothing is sent.'],
  ['abandon', 'Abandon', 'You cannot tell. Its amount stays spent.'],
];

export function ApprovalCard({ approval: given, choice }: Props): ReactNode {
  const deciding = useAction((decision: ApprovalDecision) => decide(given, decision));
  const approval = deciding.data ?? given;
  const { kind, tool, status, expiresAt } = approval;
  const Choices = kind === 'review' ? ReviewChoices : UncertainChoices;
  const pending = status === 'pending';
  return (
    <article className="card approval" aria-label={visible(tool)}>
      <header className="row">
        {choice && kind === 'review' && (
          <input
            type="checkbox"
            aria-label={`Select ${visible(tool)}`}
            disabled={!pending}
            {...choice}
            checked={pending && choice.checked}
          />
        )}
        <h2>
          <code>{visible(tool)}</code>
        </h2>
        <Badge tone={pending ? (kind === 'review' ? 'warn' : 'bad') : 'plain'}>
          {pending ? (kind === 'review' ? 'Needs review' : 'Effect unknown') : words(status)}
        </Badge>
        <small>
          {approval.definition} · <When at={approval.requestedAt} />
        </small>
        {pending && expiresAt && <TimeLeft until={expiresAt} />}
      </header>
      <div className="halves">
        <div className="stack tight">
          <h4>Why it needs you</h4>
          <Prose text={approval.reason} />
          <h4>Arguments</h4>
          <Arguments args={approval.args} />
        </div>
        {useCan()('runs:read') && <Background approval={approval} />}
      </div>
      <footer className="stack tight">
        {pending && <Choices approval={approval} act={deciding.mutateAsync} busy={deciding.isPending} />}
        {pending && <Failure error={deciding.error} />}
        {!pending && (
          <p role="status" className="prose">
            {visible(verdictOf(approval, deciding.isSuccess))}
          </p>
        )}
      </footer>
    </article>
  );
}

function verdictOf({ status, decision, decidedBy, note, needsAnother }: Approval, here: boolean): string {
  if (status === 'expired') return 'Nobody decided in time, so the call was rejected.';
  if (decision === null) return 'This no longer needs a decision.';
  if (needsAnother)
    return `Edited by ${here ? 'you' : decidedBy}. Another person must approve the edited call.`;
  const by = here ? `${DECIDED[decision]} by you` : `Already decided. ${DECIDED[decision]} by ${decidedBy}`;
  return note ? `${by}: ${note}` : `${by}.`;
}

function TimeLeft({ until }: { until: string }): ReactNode {
  const left = Date.parse(until) - useNow();
  return (
    <small className="last" title={until}>
      {left > 0 ? `${duration(Math.ceil(left / 1000) * 1000)} left` : 'Expiring'}
    </small>
  );
}

interface ChoicesProps {
  readonly approval: Approval;
  readonly act: Act;
  readonly busy: boolean;
}

/** For a button with no dialog: the card shows the failure. */
function press(act: Act, decision: Decision, force = false): () => void {
  return () => void act({ decision, ...(force && { force }) }).catch(() => undefined);
}

function ReviewChoices({ approval, act, busy }: ChoicesProps): ReactNode {
  const [dialog, setDialog] = useState<'edit' | 'reject'>();
  const close = (): void => setDialog(undefined);
  const edit = (form: FormData): Promise<unknown> =>
    act({
      decision: 'approve',
      args: parseObject(textOf(form, 'args'), 'The arguments'),
      note: textOf(form, 'note') || undefined,
    });
  return (
    <div className="row">
      <button className="primary" disabled={busy} onClick={press(act, 'approve')}>
        Approve
      </button>
      <button onClick={() => setDialog('edit')}>Edit</button>
      <button className="danger" onClick={() => setDialog('reject')}>
        Reject
      </button>
      {dialog === 'reject' && <RejectDialog act={act} onClose={close} />}
      {dialog === 'edit' && (
        <Dialog
          title={`Edit ${visible(approval.tool)}`}
          action="Approve with this edit"
          act={edit}
          onClose={close}
        >
          <p className="muted">The policy judges the edited call again. Bound arguments cannot change.</p>
          <Field label="Arguments">
            <textarea
              name="args"
              rows={10}
              className="mono"
              spellCheck={false}
              defaultValue={asJson(approval.args)}
            />
          </Field>
          <Field label="Note (optional)">
            <input name="note" />
          </Field>
        </Dialog>
      )}
    </div>
  );
}

export function RejectDialog({ act, onClose }: { act: Act; onClose: () => void }): ReactNode {
  return (
    <Dialog
      title="Reject"
      action="Reject"
      act={(form) => act({ decision: 'reject', note: textOf(form, 'note') || undefined })}
      onClose={onClose}
    >
      <Field label="A note for the agent (optional)">
        <input name="note" />
      </Field>
    </Dialog>
  );
}

function UncertainChoices({ approval: { settlesAt, runEnded }, act, busy }: ChoicesProps): ReactNode {
  const [force, setForce] = useState(false);
  const leftMs = Date.parse(settlesAt ?? '') - useNow();
  return (
    <>
      <p>Belay sent this call but cannot tell whether it acted. Look in the other system, then choose.</p>
      {runEnded && <p>Its run has ended.</p>}
      {leftMs > 0 && (
        <p>
          The request may still land for {duration(Math.ceil(leftMs / 1000) * 1000)},{' '}
          {runEnded
            ? 'and no answer given before then frees its amount.'
            : 'and a retry waits until then. If no reply can reach Belay, you are asked again first.'}{' '}
          <label>
            <input type="checkbox" checked={force} onChange={() => setForce(!force)} /> Do not wait
          </label>
        </p>
      )}
      <div className="settlements">
        {(runEnded ? SETTLEMENTS_AFTER_END : SETTLEMENTS).map(([decision, label, meaning]) => (
          <div key={decision}>
            <button disabled={busy} onClick={press(act, decision, force && decision === 'retry')}>
              {label}
            </button>
            <p className="muted">{meaning}</p>
          </div>
        ))}
      </div>
    </>
  );
}
