// The Responses API for model-server.ts. Requests are translated, so that one script serves both APIs.
import type { ModelRequest, ScriptedReply, WireMessage } from './model-server.ts';

type Item = { type: string; [field: string]: any };

export interface ResponsesRequest {
  model: string;
  instructions?: string;
  input: Item[];
  tools?: { name: string; description?: string; parameters: object; strict?: boolean }[];
  [param: string]: unknown;
}

const DEFAULT_USAGE = { input_tokens: 10, output_tokens: 5, total_tokens: 15 };

export function asChatRequest(responses: ResponsesRequest): ModelRequest {
  const { model, instructions, input, tools, stream } = responses;
  const messages: WireMessage[] = instructions ? [{ role: 'system', content: instructions }] : [];
  for (const { type, role, content, call_id: id, name, arguments: args, output } of input) {
    if (type === 'function_call_output') messages.push({ role: 'tool', tool_call_id: id, content: output });
    if (type === 'function_call') {
      if (messages.at(-1)?.role !== 'assistant') messages.push({ role: 'assistant', content: null });
      (messages.at(-1)!.tool_calls ??= []).push({
        id,
        type: 'function',
        function: { name, arguments: args },
      });
    }
    if (type === 'message') {
      const text = Array.isArray(content) ? content.map((part) => part.text).join('') : content;
      // Text may follow a call within one turn.
      if (role === 'assistant' && messages.at(-1)?.tool_calls) messages.at(-1)!.content = text;
      else messages.push({ role, content: text });
    }
  }
  const offered = tools?.map((tool) => ({ type: 'function' as const, function: tool }));
  return { model, messages, tools: offered, stream: Boolean(stream), responses };
}

export function mistakeInResponses({ input }: ResponsesRequest): string | undefined {
  for (const [index, item] of input.entries()) {
    if (item.type !== 'reasoning') continue;
    if (!item.encrypted_content) return `Item with id '${item.id}' not found: items are not stored.`;
    const next = input[index + 1];
    if (!next?.id) return `Item '${item.id}' of type 'reasoning' was provided without its following item.`;
  }
  return undefined;
}

export function messageItem(text: string, fields: object = {}): Item {
  const content = [{ type: 'output_text', text, annotations: [] }];
  return { type: 'message', id: 'msg_1', role: 'assistant', status: 'completed', content, ...fields };
}

export function namedEvents(...events: Item[]): string {
  return events
    .map(
      (event, index) =>
        `event: ${event.type}\ndata: ${JSON.stringify({ ...event, sequence_number: index })}\n\n`,
    )
    .join('');
}

/** A `finishReason` is the reason for which the response is incomplete. */
export function renderResponse({ model, stream }: ModelRequest, reply: ScriptedReply, nextId: () => string) {
  const calls = (reply.calls ?? []).map(({ name, args = {}, rawArguments, id = nextId() }) => ({
    type: 'function_call',
    id: `fc_${id}`,
    call_id: id,
    name,
    arguments: rawArguments ?? JSON.stringify(args),
    status: 'completed',
  }));
  const said = reply.text === undefined ? [] : [messageItem(reply.text, reply.extra)];
  const output = [...((reply.reasoning ?? []) as Item[]), ...said, ...calls];
  const status = reply.finishReason ? 'incomplete' : 'completed';
  const envelope = { id: 'resp_test', object: 'response', model, error: null };
  const response = {
    ...envelope,
    status,
    incomplete_details: reply.finishReason ? { reason: reply.finishReason } : null,
    output,
    usage: reply.usage === undefined ? DEFAULT_USAGE : reply.usage,
  };
  if (!stream) return { headers: { 'content-type': 'application/json' }, body: JSON.stringify(response) };

  const body = namedEvents(
    { type: 'response.created', response: { ...envelope, status: 'in_progress', output: [], usage: null } },
    ...output.flatMap((item: Item, output_index) => [
      { type: 'response.output_item.added', output_index, item: { type: item.type, id: item.id } },
      ...deltasOf(item).map((delta) => ({ ...delta, output_index, item_id: item.id })),
      { type: 'response.output_item.done', output_index, item },
    ]),
    { type: `response.${status}`, response },
  );
  return { headers: { 'content-type': 'text/event-stream' }, body };
}

function deltasOf({ type, content, arguments: args }: Item): Item[] {
  if (type === 'function_call') return [{ type: 'response.function_call_arguments.delta', delta: args }];
  if (type !== 'message') return [];
  return content.flatMap((part) =>
    (part.text ?? part.refusal)
      .split(/(?= )/)
      .map((delta) => ({ type: `response.${part.type}.delta`, delta })),
  );
}
