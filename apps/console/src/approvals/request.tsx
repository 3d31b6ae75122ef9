import type { Approval, ApprovalDetails, Json } from '@belay/contracts';
import type { ReactNode } from 'react';
import { own } from '../form/shape.ts';
import { Values } from '../form/values.tsx';
import { titled, visible } from '../format.ts';
import { Link } from '../shell/router.tsx';
import { useCan } from '../shell/session.ts';
import { Arguments, Fold } from '../ui/parts.tsx';
import { Votes } from './outcome.tsx';

interface Props {
  readonly approval: Approval;
  /** Until they have come, the arguments and the reason are shown as they are. */
  readonly details: ApprovalDetails | undefined;
}

function headingOf({ status, kind, decision, needsAnother }: Approval): string {
  if (kind === 'uncertain') return 'What was sent';
  if (needsAnother) return 'What it was changed to';
  if (status === 'pending') return 'What the agent wants to do';
  return decision === 'approve' ? 'What was approved' : 'What the agent wanted to do';
}

/** What is asked for, and why a person must look at it. */
export function Request({ approval, details }: Props): ReactNode {
  const { tool, args, proposedArgs, reason, status } = approval;
  const earlierEdit = proposedArgs ? undefined : details?.earlierEdit;
  const beside = (path: string): ReactNode => (
    <>
      {details?.bound.includes(path) && <small>Filled in by Belay</small>}
      <Sources approval={approval} path={path} />
    </>
  );
  return (
    <div className="stack">
      <section className="stack tight">
        <h3>{status === 'pending' ? 'Why it needs you' : 'Why it needed a person'}</h3>
        <p className="prose">{visible(details?.reasons.join('\n') ?? reason)}</p>
      </section>
      <section className="stack tight">
        <h3>{earlierEdit && status === 'pending' ? 'What is now asked for' : headingOf(approval)}</h3>
        <Values
          schema={details?.input ?? {}}
          value={args}
          before={proposedArgs ?? earlierEdit?.proposedArgs}
          beside={beside}
        />
        {earlierEdit && <small>The edit is by {visible(earlierEdit.by)}.</small>}
      </section>
      <Votes approval={approval} />
      <Fold summary="The exact call">
        <code>{visible(tool)}</code>
        <Arguments args={args} />
      </Fold>
    </div>
  );
}

/** Where the guard found a value. That says nothing of one which an approver has since replaced. */
function Sources({ approval, path }: { approval: Approval; path: string }): ReactNode {
  const { sources = [], args, proposedArgs = args } = approval;
  const mayRead = useCan()('runs:read');
  const valueIn = (from: Json): string =>
    JSON.stringify(path.split('.').reduce<Json | undefined>((at, name) => own(at, name), from));
  const here = sources.filter(({ arg }) => arg === path);
  if (here.length === 0 || valueIn(args) !== valueIn(proposedArgs)) return null;
  return here.map(({ value, source }) => {
    const subject = here.length > 1 ? visible(`${value}: `) : '';
    if (source === null)
      return (
        <small key={String(value)} className="error">
          {subject}No source was found. Check this value.
        </small>
      );
    const from = source.from === 'user' ? 'the conversation' : visible(titled(source.from).toLowerCase());
    return (
      <small key={`${value} ${source.from}`}>
        {subject}From {mayRead ? <Link to={`/runs/${source.runId}`}>{from}</Link> : from}
      </small>
    );
  });
}
