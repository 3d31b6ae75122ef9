import type { Halt } from '@belay/contracts';
import { useState, type ReactNode } from 'react';
import { ask, send, SLOW, useAction, useApi } from '../api.ts';
import { visible } from '../format.ts';
import { useCan } from '../shell/session.ts';
import { Dialog, Field, Options, textOf, type Option } from '../ui/forms.tsx';
import { Failure } from '../ui/states.tsx';

/** The halts in force that the caller may see. An approver sees each that could hold what they approve. */
export function useHalts(): Halt[] {
  const can = useCan();
  const binding = useApi<{ halts: Halt[] }>(can('approvals:decide') && '/approvals/halts', SLOW);
  const listed = useApi<{ halts: Halt[] }>(can('introspection:read') && '/halts', SLOW);
  const halts = [binding, listed].flatMap(({ data }) => data?.halts ?? []);
  return [...new Map(halts.map((halt) => [halt.haltId, halt])).values()];
}

export function HaltNotice({ halt: { haltId, definition, tool, by, reason } }: { halt: Halt }): ReactNode {
  const mayLift = useCan()('admin', definition ? undefined : 'everywhere');
  const { mutate, error, isPending } = useAction(() => send(`/halts/${haltId}`, { method: 'DELETE' }));
  const target = [tool, definition].filter(Boolean).join(' in ') || 'Everything';
  return (
    <div role="status" className="notice warn row between">
      <span>{visible(`${target} is halted by ${by}${reason ? `: ${reason}` : '.'}`)}</span>
      {mayLift && (
        <button disabled={isPending} onClick={() => mutate()}>
          Resume
        </button>
      )}
      <Failure error={error} />
    </div>
  );
}

export function HaltButton({ definition, tools = [] }: { definition?: string; tools?: string[] }): ReactNode {
  const [open, setOpen] = useState(false);
  const halt = (form: FormData): Promise<unknown> =>
    ask('/halts', {
      body: {
        definition,
        tool: textOf(form, 'tool') || undefined,
        reason: textOf(form, 'reason') || undefined,
      },
    });
  if (!useCan()('admin', definition ? undefined : 'everywhere')) return null;
  return (
    <>
      <button className="danger" onClick={() => setOpen(true)}>
        {definition ? 'Halt' : 'Halt everything'}
      </button>
      {open && (
        <Dialog
          title={`Halt ${definition ?? 'everything'}`}
          action="Halt now"
          act={halt}
          onClose={() => setOpen(false)}
        >
          <p className="muted">Runs wait where they are until someone resumes them.</p>
          {tools.length > 0 && (
            <Field label="What to halt">
              <select name="tool">
                <Options
                  of={[['', 'The whole definition'], ...tools.map((tool): Option => [tool, `Only ${tool}`])]}
                />
              </select>
            </Field>
          )}
          <Field label="Reason (optional)">
            <input name="reason" />
          </Field>
        </Dialog>
      )}
    </>
  );
}
