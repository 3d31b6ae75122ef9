import type { Approval } from '@belay/contracts';
import { useState, type ReactNode } from 'react';
import { plural, visible } from '../format.ts';
import { Dialog } from '../ui/forms.tsx';
import type { Decisions } from './decide.ts';
import { NoteField, noteIn } from './dialogs.tsx';
import { nameOf } from './standing.ts';

interface Props {
  readonly reviews: readonly Approval[];
  readonly chosen: readonly string[];
  readonly onChoose: (approvalIds: string[]) => void;
  readonly decisions: Decisions;
}

/** It is fixed when the dialog opens, so that what is decided is what was counted. */
interface Batch {
  readonly decision: 'approve' | 'reject';
  readonly approvals: readonly Approval[];
}

const WARNINGS: Readonly<Record<Batch['decision'], string>> = {
  approve: 'Each call can then be made at once. You cannot take this back.',
  reject: 'None of these calls will be made. You cannot take this back.',
};

/** Decides several reviews at once. An uncertain call is always settled by itself. */
export function Selection({ reviews, chosen, onChoose, decisions }: Props): ReactNode {
  const selected = reviews.filter(({ approvalId }) => chosen.includes(approvalId));
  const [batch, setBatch] = useState<Batch>();
  const [last, setLast] = useState<Batch>();
  const all = selected.length > 0 && selected.length === reviews.length;
  const open = (decision: Batch['decision']) => (): void => setBatch({ decision, approvals: selected });
  function close(): void {
    setLast(batch);
    setBatch(undefined);
    onChoose(chosen.filter((id) => !decisions.own.has(id)));
  }
  return (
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
      <span role="status">{last && summaryOf(last, decisions)}</span>
      {selected.length > 0 && (
        <div className="row choices">
          <button onClick={open('approve')}>Approve selected</button>
          <button onClick={open('reject')}>Reject selected</button>
        </div>
      )}
      {batch && <BatchDialog batch={batch} decisions={decisions} onClose={close} />}
    </div>
  );
}

function summaryOf({ decision, approvals }: Batch, { own }: Decisions): string {
  const answers = approvals.flatMap(({ approvalId }) => own.get(approvalId) ?? []);
  const waiting = answers.filter(({ status }) => status === 'pending').length;
  const count = decision === 'approve' ? answers.length : answers.length - waiting;
  if (count === 0) return '';
  if (decision === 'reject') return `You rejected ${plural(count, 'request')}.`;
  return `You approved ${plural(count, 'request')}${waiting > 0 ? `, ${waiting} of them still waiting for others` : ''}.`;
}

/** It stays open, with its note, for as long as any of the batch is left. */
function BatchDialog({
  batch,
  decisions,
  onClose,
}: Pick<Props, 'decisions'> & { batch: Batch; onClose: () => void }): ReactNode {
  const { decision, approvals } = batch;
  const [left, setLeft] = useState<readonly { approval: Approval; problem?: string }[]>(
    approvals.map((approval) => ({ approval })),
  );
  async function act(form: FormData): Promise<void> {
    const tries = left.map(({ approval }) =>
      decisions.decide(approval, { decision, note: noteIn(form) }).then(
        () => [],
        (error: Error) => [{ approval, problem: error.message }],
      ),
    );
    const failed = (await Promise.all(tries)).flat();
    if (failed.length === 0) return;
    setLeft(failed);
    const done = approvals.length - failed.length;
    throw new Error(
      `${done} of ${approvals.length} went through. The rest are listed above, each with the reason.`,
    );
  }
  const hasFailed = left.some(({ problem }) => problem !== undefined);
  const action = `${decision === 'approve' ? 'Approve' : 'Reject'} ${plural(left.length, 'request')}`;
  return (
    <Dialog
      title={hasFailed ? `${plural(left.length, 'request')} did not go through` : `${action}?`}
      action={action}
      act={act}
      onClose={onClose}
    >
      {!hasFailed && <p className="muted">{WARNINGS[decision]}</p>}
      <ul className="batch" tabIndex={0} aria-label="Requests">
        {left.map(({ approval, problem }) => (
          <li key={approval.approvalId}>
            {nameOf(approval)}
            {problem && <p className="error">{visible(problem)}</p>}
          </li>
        ))}
      </ul>
      <NoteField />
    </Dialog>
  );
}
