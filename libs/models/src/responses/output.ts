// Turns a response's output items into a reply, and keeps what must go back with the next request.
import { LIMITS, type Finish, type JsonObject, type ModelCall, type ModelReply } from '@belay/contracts';
import { argumentsFromText, argumentsFromValue } from '../arguments.ts';
import { tooManyCalls } from '../problem.ts';
import type { ToolNames } from '../tool-names.ts';
import type { WireItem } from './wire.ts';

/** The field of `echo` that lists a turn's items in order. A call is only a placeholder there. */
export const ECHOED_ITEMS = 'responses_items';

export interface OutputItem extends WireItem {
  /** As it came. */
  readonly raw: JsonObject;
}

export function replyOf(items: readonly OutputItem[], finish: Finish, names: ToolNames): ModelReply {
  const ofType = (wanted: string): OutputItem[] => items.filter(({ type }) => type === wanted);
  const [messages, calls, reasoning] = [ofType('message'), ofType('function_call'), ofType('reasoning')];
  if (calls.length > LIMITS.callsPerStep) throw tooManyCalls();

  // Commentary in front of a final answer would spoil one that must be JSON.
  const answers = messages.filter(({ phase }) => phase === 'final_answer');
  const thoughts = reasoning.flatMap(({ summary, content }) => (summary?.length ? summary : (content ?? [])));
  const thinking = paragraphs(thoughts.map(({ text }) => text ?? ''));
  const refused = messages.some(({ content }) => content?.some(({ type }) => type === 'refusal'));
  // Nothing is stored, so reasoning that is only an id cannot be sent back, and nor can the ids that depend on it.
  const reasons = reasoning.length > 0 && reasoning.every((it) => it.encrypted_content || it.content?.length);
  const needsEcho = reasons || messages.some(({ phase }) => phase);
  return {
    text: paragraphs((answers.length > 0 ? answers : messages).map(textIn)),
    ...(thinking !== '' && { thinking }),
    calls: calls.map((call) => callOf(call, names)),
    finish: refused && finish === 'complete' ? 'filtered' : finish,
    ...(needsEcho && { echo: { [ECHOED_ITEMS]: items.flatMap((item) => echoOf(item, reasons)) } }),
  };
}

function paragraphs(texts: readonly string[]): string {
  return texts.filter(Boolean).join('\n\n');
}

function textIn({ content }: WireItem): string {
  return (content ?? []).map(({ text, refusal }) => text ?? refusal ?? '').join('');
}

function callOf({ name, call_id: providerId, arguments: args = '' }: WireItem, names: ToolNames): ModelCall {
  return {
    tool: names.real(name ?? ''),
    ...(typeof args === 'string' ? argumentsFromText(args) : argumentsFromValue(args)),
    ...(providerId ? { providerId } : {}),
  };
}

function echoOf(item: OutputItem, withReasoning: boolean): JsonObject[] {
  const { type, id, status, phase } = item;
  if (type === 'reasoning') return withReasoning ? [item.raw] : [];
  const identity = withReasoning && id ? { id } : undefined;
  if (type === 'function_call') return [{ type, ...identity }];
  const text = textIn(item);
  const body: JsonObject = identity
    ? {
        ...identity,
        status: status ?? 'completed',
        content: [{ type: 'output_text', text, annotations: [] }],
      }
    : { content: text };
  return [{ type, role: 'assistant', ...body, ...(phase ? { phase } : {}) }];
}
