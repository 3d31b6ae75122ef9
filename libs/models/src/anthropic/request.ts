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
import { defaultReplyTokens } from '../reply-limits.ts';
import { toolNames, type ToolNames } from '../tool-names.ts';
import { WireIds } from '../wire-ids.ts';
import { ECHOED_BLOCKS } from './blocks.ts';

interface Turn extends JsonObject {
  role: 'user' | 'assistant';
  content: JsonObject[];
}

/** The body of a request to the Messages API. `model` is the resolved name. */
export function anthropicRequest(config: ModelConfig, model: string, prompt: Prompt): JsonObject {
  const names = toolNames(prompt.tools);
  const { cache_control: cache = { type: 'ephemeral' }, ...params } = passedParams(
    'anthropic',
    config.params,
    prompt,
  );
  /** Asks for all of the request up to the end of these blocks to be cached. */
  const cached = (blocks: JsonObject[]): JsonObject[] =>
    cache === null ? blocks : [...blocks.slice(0, -1), { ...blocks.at(-1), cache_control: cache }];

  const tools = prompt.tools.map(({ name, description, input }) => ({
    name: names.onWire(name),
    ...(description !== '' && { description }),
    input_schema: { type: 'object', ...input },
  }));
  const messages = turnsOf(prompt.messages, model, names);
  const last = messages.at(-1);
  // Writing to the cache costs extra, and a lone question with no tools is seldom sent again.
  if (last?.role === 'user' && (tools.length > 0 || messages.length > 1)) last.content = cached(last.content);
  return {
    model,
    max_tokens: defaultReplyTokens(config, model),
    // The tools are marked apart from the instructions that follow them, since those may differ from run to run.
    ...(tools.length > 0 && { tools: cached(tools) }),
    ...(prompt.system.trim() !== '' && { system: cached([{ type: 'text', text: prompt.system }]) }),
    messages,
    ...params,
    stream: config.stream,
  };
}

/** The results of a step's calls must all be in the one turn that follows it. */
function turnsOf(messages: readonly Message[], model: string, names: ToolNames): Turn[] {
  const ids = new WireIds();
  const blocksOf = (message: Message): JsonObject[] => {
    if (message.role === 'assistant') return spokenBlocks(message, message.model === model, names, ids);
    // The API refuses blank text.
    const text = message.text.trim() === '' ? '(empty)' : message.text;
    const parts = partsOf(message).map(({ isImage, mediaType, data }) => ({
      type: isImage ? 'image' : 'document',
      source: { type: 'base64', media_type: mediaType, data },
    }));
    if (message.role === 'user') return [...parts, { type: 'text', text }];
    const content = parts.length === 0 ? text : [{ type: 'text', text }, ...parts];
    const result = { type: 'tool_result', tool_use_id: ids.of(message.callId), content };
    return [message.ok ? result : { ...result, is_error: true }];
  };
  const turns: Turn[] = [];
  for (const message of messages) {
    const role = message.role === 'assistant' ? 'assistant' : 'user';
    const [content, last] = [blocksOf(message), turns.at(-1)];
    if (last?.role === role) last.content.push(...content);
    else if (content.length > 0) turns.push({ role, content });
  }
  return turns;
}

function spokenBlocks(message: AssistantMessage, own: boolean, names: ToolNames, ids: WireIds): JsonObject[] {
  const calls = message.calls.map((call) => ({
    type: 'tool_use',
    id: ids.assign(call.callId, own ? call.providerId : undefined),
    name: names.onWire(call.tool),
    input: call.args,
  }));
  const echoed = own ? message.echo?.[ECHOED_BLOCKS] : undefined;
  if (!Array.isArray(echoed)) {
    return message.text.trim() === '' ? calls : [{ type: 'text', text: message.text }, ...calls];
  }
  const blocks = echoed
    .filter(isJsonObject)
    .flatMap((block): JsonObject[] => (block.type === 'tool_use' ? calls.splice(0, 1) : [block]));
  // Thinking that led to nothing, as in a reply that was cut short, is refused.
  const end = blocks.findLastIndex(({ type }) => type === 'text' || type === 'tool_use') + 1;
  return [...blocks.slice(0, end), ...calls];
}
