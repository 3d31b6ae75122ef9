import type { Summary } from '@belay/contracts';
import { use, useState, type ReactNode } from 'react';
import { ask, download, useAction } from '../api.ts';
import { CallerContext, useCan } from '../shell/session.ts';
import { Dialog, Field, textOf } from '../ui/forms.tsx';
import { Failure } from '../ui/states.tsx';
import { RetryButton } from './retry-button.tsx';
import type { Story } from './story.ts';
import { UndoButton } from './undo-button.tsx';

interface Props {
  readonly run: Summary;
  readonly story: Story;
  readonly onFork: ((step: number) => void) | undefined;
}

export function RunActions({ run, story, onFork }: Props): ReactNode {
  const can = useCan();
  const mayWrite = can('runs:write');
  const maySteer = use(CallerContext).name === run.requester ? mayWrite : can('admin');
  const [isCancelling, setCancelling] = useState(false);
  const exporting = useAction((runId: string) =>
    download(`/agent-runs/${runId}/export`, `run-${runId}.jsonl`),
  );
  const cancel = (form: FormData): Promise<unknown> =>
    ask(`/agent-runs/${run.runId}/cancel`, { body: { reason: textOf(form, 'reason') || undefined } });
  return (
    <>
      <Failure error={exporting.error} />
      <button onClick={() => exporting.mutate(run.runId)}>Export</button>
      {onFork && <button onClick={() => onFork(1)}>Fork</button>}
      {maySteer && <UndoButton run={run} story={story} />}
      {maySteer && <RetryButton run={run} story={story} />}
      {maySteer && !story.isOver && (
        <button className="danger" onClick={() => setCancelling(true)}>
          {story.ended ? 'Cancel pending calls' : 'Cancel run'}
        </button>
      )}
      {isCancelling && (
        <Dialog
          title="Cancel this run"
          action="Cancel the run"
          act={cancel}
          onClose={() => setCancelling(false)}
        >
          <p className="muted">What it has done stays done, unless it is undone afterwards.</p>
          <Field label="Reason (optional)">
            <input name="reason" />
          </Field>
        </Dialog>
      )}
    </>
  );
}
