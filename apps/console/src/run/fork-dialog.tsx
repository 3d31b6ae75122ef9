import type { Summary } from '@belay/contracts';
import { useState, type ReactNode } from 'react';
import { ask, newId } from '../api.ts';
import { navigate } from '../shell/router.tsx';
import { Dialog, Field, Options, textOf, type Option } from '../ui/forms.tsx';
import { stepsOf, type Story } from './story.ts';

interface Props {
  readonly run: Summary;
  readonly story: Story;
  /** The step that the fork takes again, unless the reader picks another. */
  readonly step: number;
  readonly onClose: () => void;
}

export function ForkDialog({ run, story, step, onClose }: Props): ReactNode {
  const [id] = useState(newId);
  const steps = stepsOf(story);
  const before = (number: number): string =>
    String(number === 1 ? 0 : (steps.get(number)?.event.seq ?? 1) - 1);
  const later = [...steps.keys()].flatMap((it): Option[] =>
    it > 1 ? [[before(it), `Before step ${it}`]] : [],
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
        <select name="at" defaultValue={before(step)}>
          <Options of={[['0', 'The start'], ...later]} />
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
