import type { DefinitionVersion, Summary } from '@belay/contracts';
import { use, useRef, useState, type ReactNode } from 'react';
import { ask, newId, useApi } from '../api.ts';
import { useDefinitionOptions } from '../definitions/use-definitions.ts';
import { InputFields, type Submit } from '../form/input-fields.tsx';
import { visible } from '../format.ts';
import { navigate, useUrl } from '../shell/router.tsx';
import { CallerContext, useCan } from '../shell/session.ts';
import { Dialog, Field, Options, textOf } from '../ui/forms.tsx';
import { attachmentsOf } from './attach.ts';

const TAKES_NO_INTENTS = 'An outside MCP client drives this definition, so no run of it can be started here.';

/** `definition` is the one that is chosen at first. Otherwise it is the one that the page is filtered by. */
export function StartRun({ definition, onClose }: { definition?: string; onClose: () => void }): ReactNode {
  const options = useDefinitionOptions();
  const mayRead = useCan()('introspection:read');
  const caller = use(CallerContext);
  const { searchParams } = useUrl();
  const [wanted, choose] = useState(definition ?? searchParams.get('definition') ?? caller.definition ?? '');
  const name = mayRead ? ((options.find(([it]) => it === wanted) ?? options[0])?.[0] ?? '') : wanted.trim();
  const chosen = useApi<DefinitionVersion>(mayRead && name !== '' && `/definitions/${name}`);
  const agent = chosen.data?.definition;
  const [id] = useState(newId);
  const input = useRef<Submit>(null);
  async function start(form: FormData): Promise<void> {
    const submit: Submit = input.current ?? ((send) => send({}));
    const { runId } = await submit(async (value) => {
      const body = {
        id,
        definition: name,
        intent: textOf(form, 'intent'),
        input: value,
        attachments: await attachmentsOf(form, 'attachments'),
        thread: textOf(form, 'thread') || undefined,
      };
      return ask<Summary>('/agent-runs', { body });
    });
    navigate(`/runs/${runId}`);
  }
  const blocked = agent?.driver === 'mcp_external' ? TAKES_NO_INTENTS : undefined;
  return (
    <Dialog title="Start a run" action="Start" act={start} blocked={blocked} onClose={onClose}>
      <Field label="Definition">
        {mayRead ? (
          <select required value={name} onChange={({ target }) => choose(target.value)}>
            <Options of={options} />
          </select>
        ) : (
          <input required value={wanted} onChange={({ target }) => choose(target.value)} />
        )}
      </Field>
      {agent?.description && <p className="muted">{visible(agent.description)}</p>}
      <Field label="What should it do?">
        <textarea name="intent" rows={3} required />
      </Field>
      {!chosen.isLoading && (
        <InputFields
          // What was typed stays through a new version, unless that changes the schema.
          key={JSON.stringify([agent?.name, agent?.input])}
          ref={input}
          schema={agent && (agent.input ?? {})}
        />
      )}
      <Field label="Images and files (optional)">
        <input name="attachments" type="file" multiple />
      </Field>
      <Field label="Thread (optional)">
        <input name="thread" />
      </Field>
    </Dialog>
  );
}
