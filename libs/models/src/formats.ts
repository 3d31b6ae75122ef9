import type { ModelConfig } from '@belay/contracts';
import { ChatReader } from './chat/reader.ts';
import { chatRequest } from './chat/request.ts';
import type { Format } from './format.ts';
import { toolNames } from './tool-names.ts';

export const FORMATS: Readonly<Record<ModelConfig['api'], Format>> = {
  chat: {
    path: '/chat/completions',
    request: chatRequest,
    reader: (prompt, onText) => new ChatReader(toolNames(prompt.tools), onText),
  },
};
