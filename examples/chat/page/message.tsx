import type { ChatAddToolApproveResponseFunction, ToolUIPart, UIDataTypes, UIMessage } from 'ai';
import type { Turn } from 'belay-harness';
import type { ReactNode } from 'react';
import type { Order } from './orders.tsx';

interface Confirmed<Input> {
  input: Input;
  output: { status: 'pending' | 'made' };
}

type Tools = {
  cancel_order: Confirmed<{ orderId: string }>;
  refund: Confirmed<{ orderId: string; amount: number }>;
};

export type ShopMessage = UIMessage<{ status: Turn['status'] }, UIDataTypes, Tools>;

interface Props {
  readonly orders: readonly Order[];
  readonly answer: ChatAddToolApproveResponseFunction;
}

const NOTES: Readonly<Partial<Record<Turn['status'], string>>> = {
  waiting: 'This is waiting for our staff.',
  cancelled: 'This answer was stopped.',
  stopped: 'Sorry, this could not be answered.',
  failed: 'Sorry, this could not be answered.',
};

export function Message({ message, ...props }: Props & { message: ShopMessage }): ReactNode {
  const note = message.metadata && NOTES[message.metadata.status];
  return (
    <div className={`message ${message.role}`}>
      {message.parts.map((part, index) => (
        <Part key={index} part={part} {...props} />
      ))}
      {note && <small>{note}</small>}
    </div>
  );
}

function Part({ part, ...props }: Props & { part: ShopMessage['parts'][number] }): ReactNode {
  switch (part.type) {
    case 'text':
      // A model call that failed halfway leaves words that the next attempt did not say.
      if (part.text === '' || part.providerMetadata?.['belay']?.['discarded']) return null;
      return <p className="bubble">{part.text}</p>;
    case 'file':
      return <img src={part.url} alt={part.filename ?? 'Your photo'} />;
    case 'tool-cancel_order':
    case 'tool-refund':
      return <Confirmation part={part} {...props} />;
    default:
      return null;
  }
}

function Confirmation({ part, orders, answer }: Props & { part: ToolUIPart<Tools> }): ReactNode {
  const orderId = part.input?.orderId;
  const question =
    part.type === 'tool-refund'
      ? `Refund $${part.input?.amount} for order ${orderId}?`
      : `Cancel order ${orderId}?`;
  return (
    <div role="group" className="confirmation" aria-label={question}>
      <strong>{question}</strong>
      <small>{orders.find(({ id }) => id === orderId)?.item}</small>
      {part.state === 'approval-requested' ? (
        <div ref={bringIntoView}>
          <button className="primary" onClick={() => void answer({ id: part.approval.id, approved: true })}>
            Confirm
          </button>
          <button onClick={() => void answer({ id: part.approval.id, approved: false })}>No, thanks</button>
        </div>
      ) : (
        <Standing part={part} />
      )}
    </div>
  );
}

/** If staff edit a call, the customer is asked again in a reply that may be far up. */
function bringIntoView(element: HTMLElement | null): void {
  element?.parentElement?.scrollIntoView({ block: 'nearest' });
}

function Standing({ part }: { part: ToolUIPart<Tools> }): ReactNode {
  switch (part.state) {
    case 'output-available':
      return part.output.status === 'made' ? (
        <span className="status done">Done</span>
      ) : (
        <span className="status pending">Confirmed, and pending</span>
      );
    case 'output-denied':
      return <span className="status">Not confirmed</span>;
    case 'output-error':
      return <span className="status">{part.errorText}</span>;
    default:
      return <span className="status">Sending…</span>;
  }
}
