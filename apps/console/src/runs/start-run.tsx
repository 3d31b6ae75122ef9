import type { Summary } from '@belay/contracts';
import { use, useState, type ReactNode } from 'react';
import { ask, newId } from '../api.ts';
import { useDefinitionOptions } from '../definitions/use-definitions.ts';
import { parseObject } from '../format.ts';
import { navigate } from '../shell/router.tsx';
import { CallerContext, useCan } from '../shell/session.ts';
import { Dialog, Field, Options, textOf } from '../ui/forms.tsx';
import { attachmentsOf } from './attach.ts';

export function StartRun({ onClose }: { onClose: () => void }): ReactNode {
  const definitions = useDefinitionOptions();
  const { definition } = use(CallerContext);
  const [id] = useState(newId);
  async function start(form: FormData): Promise<void> {
    const body = {
      id,
      definition: textOf(form, 'definition'),
      intent: textOf(form, 'intent'),
      input: parseObject(textOf(form, 'input') || '{}', 'The input'),
      attachments: await attachmentsOf(form, 'attachments'),
      thread: textOf(form, 'thread') || undefined,
    };
    navigate(`/runs/${(await ask<Summary>('/agent-runs', { body })).runId}`);
  }
  return (
    <Dialog title="Start a run" action="Start" act={start} onClose={onClose}>
      <Field label="Definition">
        {useCan()('introspection:read') ? (
          <select name="definition" required>
            <Options of={definitions} />
          </select>
        ) : (
          <input name="definition" required defaultValue={definition} />
        )}
      </Field>
      <Field label="What should it do?">
        <textarea name="intent" rows={3} required />
      </Field>
      <Field label="Input, as JSON (optional)">
        <textarea name="input" rows={3} className="mono" placeholder="{}" />
      </Field>
      <Field label="Images and files (optional)">
        <input name="attachments" type="file" multiple />
      </Field>
      <Field label="Thread (optional)">
        <input name="thread" />
      </Field>
    </Dialog>
  );
}
