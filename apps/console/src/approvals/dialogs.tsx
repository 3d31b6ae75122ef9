// A card's dialogs. Each stays open, with what was typed, if the approval ends meanwhile.
import type { Approval, ApprovalDetails } from '@belay/contracts';
import { useEffect, useRef, type ReactNode } from 'react';
import { SchemaForm, useSchemaForm } from '../form/schema-form.tsx';
import { titled, visible } from '../format.ts';
import { Dialog, Field, textOf } from '../ui/forms.tsx';
import type { Act } from './decide.ts';
import { isUnread, LaterMessages, type Reading } from './lead-up.tsx';
import { nameOf, verdictOf } from './standing.ts';

interface Props {
  readonly approval: Approval;
  readonly isOwn: boolean;
  readonly act: Act;
  readonly onClose: () => void;
}

export function NoteField(): ReactNode {
  return (
    <Field label="A note for the agent (optional)">
      <input name="note" autoComplete="off" />
    </Field>
  );
}

export function noteIn(form: FormData): string | undefined {
  return textOf(form, 'note') || undefined;
}

function tooLate({ approval, isOwn }: Props): string | undefined {
  if (approval.status === 'pending' || isOwn) return undefined;
  return `This ended while you were writing. ${verdictOf(approval, false)}`;
}

export function RejectDialog(props: Props): ReactNode {
  const { approval, act, onClose } = props;
  return (
    <Dialog
      title="Reject this request?"
      action="Reject"
      blocked={tooLate(props)}
      act={(form) => act({ decision: 'reject', note: noteIn(form) })}
      onClose={onClose}
    >
      <p className="muted">{nameOf(approval)}</p>
      <NoteField />
    </Dialog>
  );
}

export function EditDialog(props: Props & { details: ApprovalDetails; reading: Reading }): ReactNode {
  const { approval, details, reading, act, onClose } = props;
  const { tool, args, editable, votes = [] } = approval;
  const form = useSchemaForm(details.input, args);
  function lockOf(name: string): string | undefined {
    if (details.bound.includes(name)) return 'Locked: Belay fills this in';
    return editable && !editable.includes(name) ? 'Locked: approvers cannot change this' : undefined;
  }
  const later = useRef<HTMLDivElement>(null);
  const newest = isUnread(reading) ? reading.messages.at(-1)?.id : undefined;
  useEffect(() => {
    if (newest !== undefined) later.current?.scrollIntoView({ block: 'nearest' });
  }, [newest]);
  const unread = newest && 'Read the new message before you approve.';
  return (
    <Dialog
      title={`Edit ${visible(titled(tool))}`}
      action="Approve with this edit"
      blocked={tooLate(props) ?? unread}
      act={(data) =>
        form.submit((edit) =>
          act({ decision: 'approve', args: edit, note: noteIn(data), seen: reading.seen }),
        )
      }
      onClose={onClose}
    >
      <p className="muted">
        The rules and budgets still apply to what you change.
        {votes.length > 0 && ' An edit clears the approvals that were given so far.'}
      </p>
      <SchemaForm form={form} lockOf={lockOf} />
      <NoteField />
      <div ref={later} hidden={reading.messages.length === 0}>
        <LaterMessages reading={reading} />
      </div>
    </Dialog>
  );
}
