import { useChat } from '@ai-sdk/react';
import { DefaultChatTransport } from 'ai';
import { confirmationsAreAnswered, followChat } from 'belay-harness/chat';
import { useEffect, type ReactNode } from 'react';
import { Composer } from './composer.tsx';
import { Message, type ShopMessage } from './message.tsx';
import type { Order } from './orders.tsx';

export interface Session {
  /** Belay's address. */
  readonly url: string;
  readonly token: string;
}

interface Props {
  readonly session: Session;
  readonly orders: readonly Order[];
  readonly onSessionEnd: () => void;
  /** The orders may have changed. */
  readonly onNews: () => void;
}

const SUGGESTIONS = ['Where are my orders?', 'Cancel the kettle', 'Refund the lamp'];

export function Chat({ session: { url, token }, orders, onSessionEnd, onNews }: Props): ReactNode {
  const api = `${url}/api/chat`;
  const headers = { authorization: `Bearer ${token}` };
  const chat = useChat<ShopMessage>({
    transport: new DefaultChatTransport({ api, headers }),
    sendAutomaticallyWhen: confirmationsAreAnswered,
  });
  const { messages, status, sendMessage, setMessages, resumeStream, clearError } = chat;
  const busy = status === 'submitted' || status === 'streaming';

  // Loads the history, takes up an answer that was cut off, and hears what staff decide.
  useEffect(
    () =>
      busy ? undefined : followChat({ setMessages, resumeStream, clearError }, { api, token, onSessionEnd }),
    [busy, api, token, onSessionEnd, setMessages, resumeStream, clearError],
  );
  useEffect(() => (busy ? undefined : onNews()), [busy, messages, onNews]);

  const stop = (): void => void fetch(`${api}/stop`, { method: 'POST', headers }).catch(chat.stop);
  return (
    <section className="chat" aria-label="Concierge">
      <h2>Concierge</h2>
      <div className="scroller">
        <div role="log" aria-busy={busy}>
          <p className="bubble">Hello, Ada. How can I help?</p>
          {messages.map((message) => (
            <Message
              key={message.id}
              message={message}
              orders={orders}
              answer={chat.addToolApprovalResponse}
            />
          ))}
          {busy && <span className="typing" aria-hidden />}
        </div>
      </div>
      {chat.error && <Trouble error={chat.error} last={messages.at(-1)} onRetry={() => void sendMessage()} />}
      <div className="suggestions">
        {SUGGESTIONS.map((text) => (
          <button key={text} disabled={busy} onClick={() => void sendMessage({ text })}>
            {text}
          </button>
        ))}
      </div>
      <Composer busy={busy} onSend={(message) => void sendMessage(message)} onStop={stop} />
    </section>
  );
}

function Trouble({
  error,
  last,
  onRetry,
}: {
  error: Error;
  last?: ShopMessage;
  onRetry: () => void;
}): ReactNode {
  return (
    <p role="alert" className="trouble">
      {last?.role === 'user' ? (
        <>
          Your message was not sent. {reasonIn(error)} <button onClick={onRetry}>Send it again</button>
        </>
      ) : (
        'The connection was lost. Trying again…'
      )}
    </p>
  );
}

/** When Belay refuses a message, such as one whose photo is too large, the error's text is the JSON that says why. */
function reasonIn({ message }: Error): string | undefined {
  try {
    const problem: { detail?: string } = JSON.parse(message);
    return problem.detail;
  } catch {
    return undefined;
  }
}
