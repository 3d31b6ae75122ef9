import type { Summary } from '@belay/contracts';
import { use, useState, type ReactNode } from 'react';
import { ask, download, newId, useAction } from '../api.ts';
import { navigate } from '../shell/router.tsx';
import { CallerContext, useCan } from '../shell/session.ts';
import { Dialog, Field, Options, textOf, type Option } from '../ui/forms.tsx';
import { Failure } from '../ui/states.tsx';
import { RetryButton } from './retry-button.tsx';
import type { Story } from './story.ts';
import { UndoButton } from './undo-button.tsx';

interface Props {
  readonly run: Summary;
  readonly story: Story;
}

export function RunActions({ run, story }: Props): ReactNode {
  const can = useCan();
  const mayWrite = can('runs:write');
  const maySteer = use(CallerContext).name === run.requester ? mayWrite : can('admin');
  const [dialog, setDialog] = useState<'fork' | 'cancel'>();
  const close = (): void => setDialog(undefined);
  const exporting = useAction((runId: string) =>
    download(`/agent-runs/${runId}/export`, `run-${runId}.jsonl`),
  );
  const cancel = (form: FormData): Promise<unknown> =>
    ask(`/agent-runs/${run.runId}/cancel`, { body: { reason: textOf(form, 'reason') || undefined } });
  return (
    <>
      <Failure error={exporting.error} />
      <button onClick={() => exporting.mutate(run.runId)}>Export</button>
      {mayWrite && !run.undoOf && <button onClick={() => setDialog('fork')}>Fork</button>}
      {maySteer && <UndoButton run={run} story={story} />}
      {maySteer && <RetryButton run={run} story={story} />}
      {maySteer && !story.isOver && (
        <button className="danger" onClick={() => setDialog('cancel')}>
          {story.ended ? 'Cancel pending calls' : 'Cancel run'}
        </button>
      )}
      {dialog === 'fork' && <ForkDialog run={run} story={story} onClose={close} />}
      {dialog === 'cancel' && (
        <Dialog title="Cancel this run" action="Cancel the run" act={cancel} onClose={close}>
          <p className="muted">What it has done stays done, unless it is undone afterwards.</p>
          <Field label="Reason (optional)">
            <input name="reason" />
          </Field>
        </Dialog>
      )}
    </>
  );
}

function ForkDialog({ run, story, onClose }: Props & { onClose: () => void }): ReactNode {
  const [id] = useState(newId);
  const steps = story.entries.flatMap((entry): Option[] =>
    entry.kind === 'step' && entry.event.step > 1
      ? [[String(entry.event.seq - 1), `Before step ${entry.event.step}`]]
      : [],
  );
  async function fork(form: FormData): Promise<void> {
    const body = {
      id,
      at: Number(form.get('at')),
      version: Number(form.get('version')),
      model: textOf(form, 'model') || undefined,
      live: form.has('live'),
    };
    navigate(`/runs/${(await ask<Summary>(`/agent-runs/${run.runId}/fork`, { body })).runId}`);
  }
  return (
    <Dialog title="Fork this run" action="Start the fork" act={fork} onClose={onClose}>
      <p className="muted">A new run goes on from a point in this one. Its writes wait for review.</p>
      <Field label="Go on from">
        <select name="at">
          <Options of={[['0', 'The start'], ...steps]} />
        </select>
      </Field>
      <Field label="Definition version">
        <input name="version" type="number" min="1" required defaultValue={run.definitionVersion} />
      </Field>
      <Field label="Another model from belay.yaml (optional)">
        <input name="model" />
      </Field>
      <label className="check">
        <input type="checkbox" name="live" />
        Let it write without review, where the policy allows
      </label>
    </Dialog>
  );
}
