import type { Approval, LaterMessage, LeadUp } from '@belay/contracts';
import type { ReactNode } from 'react';
import { plural, titled, visible } from '../format.ts';
import { Attachments } from '../run/attachments.tsx';
import { Link } from '../shell/router.tsx';
import { threadPath } from '../threads/path.ts';
import { Fold, Prose, When } from '../ui/parts.tsx';

type Spoken = LeadUp['conversation'][number];

const SPEAKERS: Readonly<Record<Spoken['role'], string>> = {
  user: 'User',
  parent: 'Another agent',
  assistant: 'Agent',
};
const MESSAGES_IN_VIEW = 3;

export function LeadUpTo({
  approval,
  leadUp,
}: {
  approval: Approval;
  leadUp: LeadUp | undefined;
}): ReactNode {
  if (leadUp === undefined)
    return <p className="muted">The conversation and the agent’s reasoning need the scope runs:read.</p>;
  const { conversation, partial, thread, requester, earlierCalls, reasoning, said } = leadUp;
  const earlier = conversation.slice(0, -MESSAGES_IN_VIEW);
  return (
    <>
      <section className="stack tight">
        <h3>The conversation</h3>
        {earlier.length > 0 && (
          <Fold summary={plural(earlier.length, 'earlier message')}>
            {partial && <small>It began before these.</small>}
            <Messages messages={earlier} />
          </Fold>
        )}
        <Messages messages={conversation.slice(-MESSAGES_IN_VIEW)} />
      </section>
      <section className="stack tight">
        <h3>The agent’s reasoning</h3>
        <Prose text={reasoning} />
        <Prose text={said} />
        {(reasoning + said).trim() === '' && <p className="muted">It gave none.</p>}
      </section>
      <small>
        Asked by {visible(requester)}
        {earlierCalls.length > 0 &&
          ` · Earlier steps: ${visible(earlierCalls.map(titled).join(', '))}`} ·{' '}
        <Link to={`/runs/${approval.runId}`}>Open the run</Link>
        {thread && (
          <>
            {' · '}
            <Link to={threadPath(approval.definition, thread)}>Open the conversation</Link>
          </>
        )}
      </small>
    </>
  );
}

function Messages({ messages }: { messages: readonly Spoken[] }): ReactNode {
  return (
    <ol className="messages">
      {messages.map((message) => (
        <li key={`${message.runId} ${message.role}`} className={message.role}>
          <small>
            {SPEAKERS[message.role]} · <When at={message.at} />
          </small>
          <Prose text={message.text} />
          <Attachments event={message} />
        </li>
      ))}
    </ol>
  );
}

export interface Reading {
  readonly messages: readonly LaterMessage[];
  /** The newest message, once the approver has said that they read it. A message that merely appeared is not seen. */
  readonly seen: string | undefined;
  readonly onSeen: (id: string | undefined) => void;
}

export function isUnread({ messages, seen }: Reading): boolean {
  return messages.length > 0 && seen !== messages.at(-1)?.id;
}

export function LaterMessages({ reading }: { reading: Reading }): ReactNode {
  const { messages, onSeen } = reading;
  if (messages.length === 0) return null;
  return (
    <section className="notice warn stack tight later" aria-live="polite">
      <strong>The customer has written since this was asked for</strong>
      <Messages messages={messages.map(({ id, ...rest }) => ({ ...rest, runId: id, role: 'user' }))} />
      <label className="check">
        <input
          type="checkbox"
          checked={!isUnread(reading)}
          onChange={({ target }) => onSeen(target.checked ? messages.at(-1)?.id : undefined)}
        />
        I have read this
      </label>
    </section>
  );
}
