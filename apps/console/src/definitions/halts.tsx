import type { Halt } from '@belay/contracts';
import { useState, type ReactNode } from 'react';
import { ask, send, SLOW, useAction, useApi } from '../api.ts';
import { visible } from '../format.ts';
import { useCan } from '../shell/session.ts';
import { Dialog, Field, Options, textOf, type Option } from '../ui/forms.tsx';
import { Failure } from '../ui/states.tsx';

/** The halts in force that bind the caller. */
export function useHalts(): Halt[] {
  return useApi<{ halts: Halt[] }>('/halts', SLOW).data?.halts ?? [];
}

export function HaltNotice({ halt: { haltId, definition, tool, by, reason } }: { halt: Halt }): ReactNode {
  const mayLift = useCan()('admin', definition ? undefined : 'everywhere');
  const { mutate, error, isPending } = useAction(() => send(`/halts/${haltId}`, { method: 'DELETE' }));
  const target = [tool, definition].filter(Boolean).join(' in ') || 'Everything';
  const reach = tool && !definition ? ' for all agents' : '';
  return (
    <div role="status" className="notice warn row between">
      <span>{visible(`${target} is halted${reach} by ${by}${reason ? `: ${reason}` : '.'}`)}</span>
      {mayLift && (
        <button disabled={isPending} onClick={() => mutate()}>
          Resume
        </button>
      )}
      <Failure error={error} />
    </div>
  );
}

/** For one definition and its `tools`; or, without one, for everything and for any tool. */
export function HaltButton({ definition, tools = [] }: { definition?: string; tools?: string[] }): ReactNode {
  const [dialog, setDialog] = useState<'whole' | 'tool'>();
  const close = (): void => setDialog(undefined);
  if (!useCan()('admin', definition ? undefined : 'everywhere')) return null;
  return (
    <>
      {!definition && (
        <button className="danger" onClick={() => setDialog('tool')}>
          Halt a tool
        </button>
      )}
      <button className="danger" onClick={() => setDialog('whole')}>
        {definition ? 'Halt' : 'Halt everything'}
      </button>
      {dialog === 'whole' && (
        <HaltDialog what={definition ?? 'everything'} definition={definition} onClose={close}>
          {tools.length > 0 && <ToolChoice definition={definition} tools={tools} />}
        </HaltDialog>
      )}
      {dialog === 'tool' && (
        <HaltDialog what="a tool for all agents" definition={undefined} onClose={close}>
          <Field label="The tool’s name">
            <input name="tool" required pattern=".*\S.*" autoCapitalize="none" spellCheck={false} />
          </Field>
        </HaltDialog>
      )}
    </>
  );
}

function ToolChoice({ definition, tools }: { definition: string | undefined; tools: string[] }): ReactNode {
  const [tool, setTool] = useState('');
  const mayWiden = useCan()('admin', 'everywhere');
  return (
    <>
      <Field label="What to halt">
        <select name="tool" value={tool} onChange={({ target }) => setTool(target.value)}>
          <Options of={[['', 'The whole definition'], ...tools.map((it): Option => [it, `Only ${it}`])]} />
        </select>
      </Field>
      {tool && mayWiden && (
        <label className="check">
          <input type="checkbox" name="everywhere" />
          Halt {tool} for all agents, not only {definition}
        </label>
      )}
    </>
  );
}

interface DialogProps {
  readonly what: string;
  readonly definition: string | undefined;
  readonly onClose: () => void;
  readonly children: ReactNode;
}

function HaltDialog({ what, definition, onClose, children }: DialogProps): ReactNode {
  const halt = (form: FormData): Promise<unknown> =>
    ask('/halts', {
      body: {
        definition: form.has('everywhere') ? undefined : definition,
        tool: textOf(form, 'tool') || undefined,
        reason: textOf(form, 'reason') || undefined,
      },
    });
  return (
    <Dialog title={`Halt ${what}`} action="Halt now" act={halt} onClose={onClose}>
      <p className="muted">Runs wait where they are until someone resumes them.</p>
      {children}
      <Field label="Reason (optional)">
        <input name="reason" />
      </Field>
    </Dialog>
  );
}
