import type { DefinitionVersion, KeyInfo, Role } from '@belay/contracts';
import { useState, type ReactNode } from 'react';
import { ask, useAction, useApi } from '../api.ts';
import { useDefinitionOptions } from '../definitions/use-definitions.ts';
import { asJson, visible } from '../format.ts';
import { Dialog, Field, Options, textOf } from '../ui/forms.tsx';
import { Failure } from '../ui/states.tsx';

export type NewKey = KeyInfo & { key: string };

const SCOPES = {
  'runs:read': 'Read runs',
  'runs:write': 'Start runs, and cancel, undo or retry its own',
  'approvals:decide': 'Decide approvals',
  'outcomes:write': 'Report business outcomes',
  'signals:write': 'Send signals to runs that wait',
  'introspection:read': 'See definitions, usage and budgets',
  admin: 'Everything',
};

/** The scopes of a definition's tools, if MCP clients drive it. */
function useMcpScopes(name: string | undefined): string[] | undefined {
  const definition = useApi<DefinitionVersion>(name ? `/definitions/${name}` : false).data?.definition;
  if (definition?.driver !== 'mcp_external') return undefined;
  const offered = definition.tools.filter((tool) =>
    definition.grants.some((grant) => grant.name === tool.name && grant.authority !== 'forbidden'),
  );
  return [...new Set(offered.map(({ scope }) => scope))];
}

export function MakeKey({
  onMade,
  onClose,
}: {
  onMade: (made: NewKey) => void;
  onClose: () => void;
}): ReactNode {
  const [definition, setDefinition] = useState('');
  const scopes = {
    ...Object.fromEntries((useMcpScopes(definition) ?? []).map((scope) => [scope, 'Call tools over MCP'])),
    ...SCOPES,
  };
  async function make(form: FormData): Promise<void> {
    if (!form.has('scope') && !form.has('role')) throw new Error('Choose at least one scope or role.');
    onMade(
      await ask('/keys', {
        body: {
          name: textOf(form, 'name'),
          scopes: form.getAll('scope'),
          roles: form.has('role') ? form.getAll('role') : undefined,
          definition: definition || undefined,
        },
      }),
    );
  }
  return (
    <Dialog title="Make a key" action="Make the key" act={make} onClose={onClose}>
      <Field label="Name">
        <input name="name" required placeholder="Who or what will use it" />
      </Field>
      <Field label="Definition (an MCP client needs one)">
        <select value={definition} onChange={({ target }) => setDefinition(target.value)}>
          <Options of={[['', 'All definitions'], ...useDefinitionOptions()]} />
        </select>
      </Field>
      <RoleChoice />
      <fieldset className="stack tight">
        <legend>Scopes</legend>
        {Object.entries(scopes).map(([scope, meaning]) => (
          <label key={scope} className="check">
            <input type="checkbox" name="scope" value={scope} />
            {meaning}
            <code className="muted last">{scope}</code>
          </label>
        ))}
      </fieldset>
    </Dialog>
  );
}

function RoleChoice(): ReactNode {
  const roles = useApi<{ roles: Role[] }>('/roles').data?.roles ?? [];
  if (roles.length === 0) return null;
  return (
    <fieldset className="stack tight">
      <legend>Roles</legend>
      {roles.map(({ name, definitions }) => (
        <label key={name} className="check">
          <input type="checkbox" name="role" value={name} />
          {visible(name)}
          <span className="muted last">{definitions?.join(', ') ?? 'All definitions'}</span>
        </label>
      ))}
    </fieldset>
  );
}

export function Secret({
  made: { name, key, definition },
  onDone,
}: {
  made: NewKey;
  onDone: () => void;
}): ReactNode {
  const belay = {
    type: 'http',
    url: `${location.origin}/api/mcp`,
    headers: { Authorization: `Bearer ${key}` },
  };
  return (
    <section className="card padded stack" aria-label="New key">
      <div className="row between">
        <h2>Copy the key for {visible(name)} now. It is not shown again.</h2>
        <button onClick={onDone}>Done</button>
      </div>
      <Copyable label="key" text={key} />
      {useMcpScopes(definition) && (
        <Copyable label="MCP configuration" text={asJson({ mcpServers: { belay } })} />
      )}
    </section>
  );
}

function Copyable({ label, text }: { label: string; text: string }): ReactNode {
  const { mutate, isSuccess, error } = useAction(async () => {
    if (!isSecureContext)
      throw new Error('Browsers only copy over HTTPS. Select the text and copy it yourself.');
    await navigator.clipboard.writeText(text);
  });
  return (
    <div className="stack tight">
      <pre>{text}</pre>
      <div className="row">
        <button onClick={() => mutate()}>Copy {label}</button>
        <small role="status">{isSuccess && 'Copied'}</small>
      </div>
      <Failure error={error} />
    </div>
  );
}
