import type { JsonObject, ModelConfig, Prompt, ReplyCap } from '@belay/contracts';
import { AnthropicReader } from './anthropic/reader.ts';
import { anthropicRequest } from './anthropic/request.ts';
import { ChatReader } from './chat/reader.ts';
import { chatRequest } from './chat/request.ts';
import type { Format } from './format.ts';
import { ResponsesReader } from './responses/reader.ts';
import { responsesRequest } from './responses/request.ts';
import { toolNames } from './tool-names.ts';

export const FORMATS: Readonly<Record<ModelConfig['api'], Format>> = {
  chat: {
    path: '/chat/completions',
    request: chatRequest,
    reader: (prompt, onText) => new ChatReader(toolNames(prompt.tools), onText),
  },
  responses: {
    path: '/responses',
    request: responsesRequest,
    reader: (prompt, onText) => new ResponsesReader(toolNames(prompt.tools), onText),
  },
  anthropic: {
    path: '/v1/messages',
    request: anthropicRequest,
    reader: (prompt, onText) => new AnthropicReader(toolNames(prompt.tools), onText),
  },
};

export function withCap(config: ModelConfig, cap: ReplyCap | undefined): ModelConfig {
  return cap ? { ...config, params: { ...config.params, ...cap } } : config;
}

/** The body that is sent for `prompt`. `model` is the resolved name. It holds no key, since that goes in a header. */
export function requestOf(config: ModelConfig, model: string, prompt: Prompt): JsonObject {
  return FORMATS[config.api].request(config, model, prompt);
}
