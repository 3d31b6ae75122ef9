// Reads a prompt for a script, which sees only what a model would.
import type { JsonObject, Prompt, ToolMessage } from 'belay-harness';

export interface Answer extends ToolMessage {
  readonly args: JsonObject;
}

/** The latest request, and the answer to each call made since. */
export function currentTurn({ messages }: Prompt): { request: string; answers: Answer[] } {
  const [request, ...replies] = messages.slice(messages.findLastIndex(({ role }) => role === 'user'));
  const calls = replies.flatMap((message) => (message.role === 'assistant' ? message.calls : []));
  const answers = replies
    .filter((message) => message.role === 'tool')
    .map((answer) => ({ ...answer, args: calls.find(({ callId }) => callId === answer.callId)?.args ?? {} }));
  return { request: request?.text ?? '', answers };
}

/** A result is one line of JSON. Notices, such as an approver's note, come before it. */
export function resultOf({ text }: Answer): unknown {
  return JSON.parse(text.slice(text.lastIndexOf('\n') + 1));
}

export function errorOf({ text }: Answer): string {
  return text.replace(/^Error: /m, '');
}
