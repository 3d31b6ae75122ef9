// A prompt in the form that the strictest servers accept. Its hash is that of the prompt as the log gives it.
import { asData, type Message, type Prompt, type ToolOffer, type UserMessage } from '@belay/contracts';
import { toolSchemaOf } from './portable-schema.ts';

/** It keeps a user's words apart from a tool's result, which nobody should take for an instruction. */
export const BRIDGE: Message = { role: 'assistant', model: '', text: 'Noted.', calls: [] };

// A cache. Its keys are immutable, and each entry is collected with its key.
const portableTools = new WeakMap<readonly ToolOffer[], readonly ToolOffer[]>();

export function portable({ dataNotice, ...prompt }: Prompt): Prompt {
  const tools =
    portableTools.get(prompt.tools) ??
    prompt.tools.map((tool) => ({ ...tool, input: toolSchemaOf(tool.input) }));
  portableTools.set(prompt.tools, tools);
  const system = [prompt.system, dataNotice].filter(Boolean).join('\n\n');
  return { ...prompt, system, tools, messages: alternating(prompt.messages.map(marked)) };
}

/** Belay's own notices stay outside the element, so that no result can pass for one. */
function marked(message: Message): Message {
  if (message.role !== 'tool' || message.dataFrom === undefined) return message;
  const { dataFrom, text, ...rest } = message;
  return { ...rest, text: text.slice(0, dataFrom) + asData('result', message.tool, text.slice(dataFrom)) };
}

/** Mistral's and Gemma's chat templates refuse a user's message that does not follow the model's. */
function alternating(messages: readonly Message[]): Message[] {
  const turns: Message[] = [];
  for (const message of messages) {
    const last = turns.at(-1);
    if (message.role === 'user' && last?.role === 'user') turns.splice(-1, 1, joined(last, message));
    else if (message.role === 'user' && last?.role === 'tool') turns.push(BRIDGE, message);
    else if (!isSilence(message)) turns.push(message);
  }
  return turns;
}

function joined(first: UserMessage, second: UserMessage): UserMessage {
  const attachments = [...(first.attachments ?? []), ...(second.attachments ?? [])];
  const text = `${first.text}\n\n${second.text}`;
  return { role: 'user', text, ...(attachments.length > 0 && { attachments }) };
}

function isSilence(message: Message): boolean {
  return message.role === 'assistant' && message.calls.length === 0 && message.text.trim() === '';
}
