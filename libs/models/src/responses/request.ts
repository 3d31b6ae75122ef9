import {
  isJsonObject,
  type AssistantMessage,
  type JsonObject,
  type Message,
  type ModelConfig,
  type Prompt,
} from '@belay/contracts';
import { partsOf } from '../attachments.ts';
import { passedParams } from '../params.ts';
import { toolNames, type ToolNames } from '../tool-names.ts';
import { WireIds } from '../wire-ids.ts';
import { ECHOED_ITEMS } from './output.ts';

const ENCRYPTED_REASONING = 'reasoning.encrypted_content';

/** The body of a Responses request. The log is the only state, so each request holds the whole conversation. */
export function responsesRequest(config: ModelConfig, model: string, prompt: Prompt): JsonObject {
  const [names, ids] = [toolNames(prompt.tools), new WireIds()];
  const itemsOf = (message: Message): JsonObject[] => {
    if (message.role === 'assistant') return turnOf(message, message.model === model, names, ids);
    if (message.role === 'user') return [{ type: 'message', role: 'user', content: contentOf(message) }];
    return [{ type: 'function_call_output', call_id: ids.of(message.callId), output: contentOf(message) }];
  };
  const tools = prompt.tools.map(({ name, description, input }) => ({
    type: 'function',
    name: names.onWire(name),
    ...(description !== '' && { description }),
    parameters: input,
    // This API is strict unless told otherwise, which makes every optional argument required.
    strict: false,
  }));
  const { include, ...params } = passedParams('responses', config.params, prompt);
  return {
    model,
    ...(prompt.system !== '' && { instructions: prompt.system }),
    input: prompt.messages.flatMap(itemsOf),
    ...(tools.length > 0 && { tools }),
    ...params,
    // `include: null` is for models and servers that refuse the question.
    ...(include !== null && { include: [...new Set([ENCRYPTED_REASONING, include ?? []].flat())] }),
    store: false,
    stream: config.stream,
  };
}

function contentOf(message: Message): string | JsonObject[] {
  const parts = partsOf(message).map(({ isImage, url, filename }): JsonObject =>
    isImage
      ? { type: 'input_image', image_url: url, detail: 'auto' }
      : { type: 'input_file', filename, file_data: url },
  );
  return parts.length === 0 ? message.text : [{ type: 'input_text', text: message.text }, ...parts];
}

function turnOf(message: AssistantMessage, own: boolean, names: ToolNames, ids: WireIds): JsonObject[] {
  const calls = message.calls.map((call) => ({
    type: 'function_call',
    call_id: ids.assign(call.callId, own ? call.providerId : undefined),
    name: names.onWire(call.tool),
    arguments: JSON.stringify(call.args),
  }));
  const echoed = own ? message.echo?.[ECHOED_ITEMS] : undefined;
  if (!Array.isArray(echoed)) {
    return message.text === ''
      ? calls
      : [{ type: 'message', role: 'assistant', content: message.text }, ...calls];
  }
  const items = echoed.filter(isJsonObject).flatMap((item): JsonObject[] => {
    if (item.type !== 'function_call') return [item];
    const call = calls.shift();
    return call ? [{ ...item, ...call }] : [];
  });
  // Reasoning that led to nothing, as in a reply that was cut short, is refused.
  return [...items.slice(0, items.findLastIndex(({ type }) => type !== 'reasoning') + 1), ...calls];
}
