// A customer's page without React: the class behind `useChat`, and the effect that docs/guides/chat.md gives.
import { Chat } from '@ai-sdk/react';
import { DefaultChatTransport, lastAssistantMessageIsCompleteWithApprovalResponses } from 'ai';
import { followChat } from '../../libs/sdk/src/chat.ts';

export function openPage(
  url: string,
  token: string,
  sendAutomaticallyWhen = lastAssistantMessageIsCompleteWithApprovalResponses,
) {
  const api = `${url}/api/chat`;
  const chat = new Chat({
    transport: new DefaultChatTransport({ api, headers: { authorization: `Bearer ${token}` } }),
    sendAutomaticallyWhen,
  });
  return Object.assign(chat, {
    /** Each message as `role: text`. */
    lines: () =>
      chat.messages.map(
        ({ role, parts }) =>
          `${role}: ${parts.flatMap((it) => (it.type === 'text' ? [it.text] : [])).join('|')}`,
      ),
    toolParts: () =>
      chat.messages.flatMap(({ parts }) => parts.filter(({ type }) => type.startsWith('tool-'))),

    /** Gives the function that closes the page. */
    follow(onSessionEnd?: () => void) {
      const { resumeStream, clearError } = chat;
      const setMessages = (change) => void (chat.messages = change(chat.messages));
      let stop: (() => void) | undefined;
      const effect = () => {
        if (chat.status === 'submitted' || chat.status === 'streaming') {
          stop?.();
          stop = undefined;
        } else stop ??= followChat({ setMessages, resumeStream, clearError }, { api, token, onSessionEnd });
      };
      const unsubscribe = chat['~registerStatusCallback'](effect);
      effect();
      return () => (unsubscribe(), stop?.(), chat.stop());
    },
  });
}
