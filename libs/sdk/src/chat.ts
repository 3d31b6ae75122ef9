// For browsers. It imports nothing, so that a page's bundle gets only this file.

const RETRY_MS = 1000;

interface ChatMessage {
  readonly id: string;
  readonly role: string;
  readonly parts: readonly object[];
}

/** The parts of what `useChat` gives. */
export interface FollowedChat<Message extends ChatMessage> {
  readonly setMessages: (change: (messages: Message[]) => Message[]) => void;
  readonly resumeStream: () => Promise<void>;
  readonly clearError: () => void;
}

export interface FollowChatOptions {
  /** The same as the transport's. */
  readonly api: string;
  readonly token: string;
  /** The session has expired or ended, so following has stopped. Make another for the same thread. */
  readonly onSessionEnd?: () => void;
}

interface History<Message> {
  readonly messages: Message[];
  readonly active: boolean;
  readonly version: string;
}

/**
 * For `sendAutomaticallyWhen`. The AI SDK's own test looks only at the last message, and a background call may ask in an
 * earlier one.
 */
export function confirmationsAreAnswered({ messages }: { messages: readonly ChatMessage[] }): boolean {
  return messages.some(({ parts }) => {
    const states = parts.map((part) => 'state' in part && part.state);
    return states.includes('approval-responded') && !states.includes('approval-requested');
  });
}

/**
 * Keeps an idle `useChat` up to date: it loads the history, resumes a reply that is on its way, and waits for turns
 * that the page did not start. Call it whenever the status is `ready` or `error`. It gives the function that stops it.
 */
export function followChat<Message extends ChatMessage>(
  chat: FollowedChat<Message>,
  options: FollowChatOptions,
): () => void {
  const stopping = new AbortController();
  void follow(chat, options, stopping.signal);
  return () => stopping.abort();
}

async function follow<Message extends ChatMessage>(
  chat: FollowedChat<Message>,
  { api, token, onSessionEnd }: FollowChatOptions,
  signal: AbortSignal,
): Promise<void> {
  const headers = { authorization: `Bearer ${token}` };
  for (let seen = ''; !signal.aborted;) {
    const response = await fetch(`${api}?seen=${seen}`, { headers, signal }).catch(() => undefined);
    const text = await response?.text().catch(() => undefined);
    if (signal.aborted) return;
    if (response?.status === 401) return onSessionEnd?.();
    const history = response?.ok ? historyIn<Message>(text) : undefined;
    if (history && history.version !== seen) show(chat, history.messages);
    seen = history?.active === false ? history.version : '';
    if (history?.active) await chat.resumeStream();
    if (seen === '' && !signal.aborted) await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

/** A proxy or a captive portal may answer in the gateway's place. */
function historyIn<Message>(text = ''): History<Message> | undefined {
  try {
    const history: History<Message> = JSON.parse(text);
    return Array.isArray(history.messages) ? history : undefined;
  } catch {
    return undefined;
  }
}

/** What the page has before the history stays. So does a last message that never arrived, with its error. */
function show<Message extends ChatMessage>(chat: FollowedChat<Message>, history: Message[]): void {
  const known = new Set(history.map(({ id }) => id));
  let unsent: Message[] = [];
  chat.setMessages((local) => {
    unsent = local.slice(-1).filter(({ id, role }) => role === 'user' && !known.has(id));
    const start = local.findIndex(({ id }) => known.has(id));
    const earlier = local.slice(0, start === -1 ? local.length - unsent.length : start);
    return [...earlier, ...history, ...unsent];
  });
  if (unsent.length === 0) chat.clearError();
}
