import type { Summary } from '@belay/contracts';
import { useState, type ReactNode } from 'react';
import { ask } from '../api.ts';
import { navigate } from '../shell/router.tsx';
import { Dialog } from '../ui/forms.tsx';
import type { Story } from './story.ts';

/** The server has the last word, and the dialog shows why it refuses. */
export function RetryButton({ run, story }: { run: Summary; story: Story }): ReactNode {
  const [isOpen, setOpen] = useState(false);
  const isRuledOut = run.parentRunId ?? run.retriedBy ?? run.undoneBy ?? run.undoOf;
  if (isRuledOut || (story.status !== 'failed' && story.status !== 'stopped')) return null;
  async function retry(): Promise<void> {
    navigate(`/runs/${(await ask<Summary>(`/agent-runs/${run.runId}/retry`, { body: {} })).runId}`);
  }
  return (
    <>
      <button onClick={() => setOpen(true)}>Retry</button>
      {isOpen && (
        <Dialog title="Retry this run" action="Start the retry" act={retry} onClose={() => setOpen(false)}>
          <p className="muted">
            A new run goes on from where this one ended, on the latest version. It repeats no write that
            succeeded.
          </p>
        </Dialog>
      )}
    </>
  );
}
