// Reads a prompt for a script, which sees only what a model would.
import type { JsonObject, Message, Prompt, ToolMessage } from 'belay-harness';

export interface Answer extends ToolMessage {
  readonly args: JsonObject;
}

/** Belay's own messages, such as context or a failed check, begin with a line in brackets. */
const NOTICE = /^\[.*\.\](\n|$)/;
const INPUT = /\n\nInput: (\{[^\n]*\})$/;

function isRequest({ role, text }: Message): boolean {
  return role === 'user' && !NOTICE.test(text);
}

/** What has been asked in the thread, oldest first, without any input. */
export function requestsIn({ messages }: Prompt): string[] {
  return messages.filter(isRequest).map(({ text }) => text.replace(INPUT, ''));
}

/** The latest request, and the answer to each call made since. */
export function currentTurn(prompt: Prompt): { request: string; answers: Answer[] } {
  const replies = prompt.messages.slice(prompt.messages.findLastIndex(isRequest) + 1);
  const calls = replies.flatMap((message) => (message.role === 'assistant' ? message.calls : []));
  const answers = replies
    .filter((message) => message.role === 'tool')
    .map((answer) => ({ ...answer, args: calls.find(({ callId }) => callId === answer.callId)?.args ?? {} }));
  return { request: requestsIn(prompt).at(-1) ?? '', answers };
}

export function inputOf({ messages }: Prompt): unknown {
  return JSON.parse(INPUT.exec(messages.findLast(isRequest)?.text ?? '')?.[1] ?? '{}');
}

/** The text of the <data> element that begins with `attributes`, or nothing. */
function dataIn({ messages }: Prompt, attributes: string): string {
  const grounding = messages.find(({ text }) => text.startsWith('[Context for this run.]\n'))?.text ?? '';
  const element = grounding.split('<data ').find((part) => part.startsWith(attributes)) ?? '';
  return element.slice(element.indexOf('\n') + 1, element.indexOf('\n</data>'));
}

export function sourceText(prompt: Prompt, name: string): string {
  return dataIn(prompt, `kind="context" name="${name}"`);
}

/** What a context source's tool returned. */
export function sourceOf(prompt: Prompt, name: string): unknown {
  return JSON.parse(sourceText(prompt, name));
}

/** The notes from earlier runs are one line of JSON each. */
export function notesIn(prompt: Prompt): unknown[] {
  const lines = dataIn(prompt, 'kind="memory"').split('\n').filter(Boolean);
  return lines.map((line): unknown => JSON.parse(line));
}

export function membersNamedIn(request: string): string[] {
  return [...new Set(request.match(/\bM-\d+\b/g))];
}

/** A result is one line of JSON. Notices, such as an approver's note, come before it. */
export function resultOf({ text }: Answer): unknown {
  return JSON.parse(text.slice(text.lastIndexOf('\n') + 1));
}

export function errorOf({ text }: Answer): string {
  return text.replace(/^Error: /m, '');
}
