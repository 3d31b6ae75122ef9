import type { Summary } from '@belay/contracts';
import { useState, type ReactNode } from 'react';
import { ask } from '../api.ts';
import { visible } from '../format.ts';
import { navigate } from '../shell/router.tsx';
import { Dialog } from '../ui/forms.tsx';
import type { Story } from './story.ts';

/** On an undo that stopped short, it asks again for the original's. The dialog shows why the server refuses. */
export function UndoButton({ run, story }: { run: Summary; story: Story }): ReactNode {
  const [isOpen, setOpen] = useState(false);
  const { runId, undoOf, retriedBy } = run;
  if (!story.isOver || retriedBy || (undoOf && story.status === 'completed')) return null;
  const planned = story.entries.map(({ event }) => event).findLast((event) => event.type === 'undo_planned');
  const standing = (planned?.standing ?? []).filter(({ callId }) =>
    story.ended?.unmet.some((it) => it.includes(callId)),
  );
  async function undo(form: FormData): Promise<void> {
    const body = { skip: form.getAll('skip').filter((it) => typeof it === 'string') };
    navigate(`/runs/${(await ask<Summary>(`/agent-runs/${undoOf ?? runId}/undo`, { body })).runId}`);
    setOpen(false);
  }
  return (
    <>
      <button onClick={() => setOpen(true)}>{undoOf ? 'Go on undoing' : 'Undo'}</button>
      {isOpen && (
        <Dialog title="Undo the writes" action="Start the undo" act={undo} onClose={() => setOpen(false)}>
          <p className="muted">
            A new run takes back each write that still stands, newest first. Its calls pass the guard, and may
            need approval.
          </p>
          {standing.map(({ tool, callId }) => (
            <label key={callId} className="check">
              <input type="checkbox" name="skip" value={callId} />
              Leave {visible(tool)} ({callId}) as it is
            </label>
          ))}
        </Dialog>
      )}
    </>
  );
}
