import { onTestFinished } from 'vitest';
import {
  modelAnswer,
  type Environment,
  type Message,
  type ModelAnswer,
  type ModelConfig,
  type Prompt,
} from '@belay/contracts';
import { startToolServer, type ToolHandler } from '../../../../test/support/tool-server.ts';
import { createModels, type CallOptions } from '../index.ts';
import { configOf, promptOf, replyIn, turnOf } from './harness.ts';

/** A server that takes any path and keeps each request as it came, and a client that knows it as `${MODEL_URL}`. */
export async function serveRaw(handler: ToolHandler, environment: Environment = {}) {
  const server = await startToolServer(handler);
  const models = createModels({
    environment: { MODEL_URL: server.url, ...environment },
    importModule: () => Promise.reject(new Error('No script')),
  });
  onTestFinished(async () => {
    await models.close();
    await server.close();
  });
  return {
    server,
    /** The body of the latest request. */
    sent: () => server.requests.at(-1)!.body as any,
    async ask(config?: Partial<ModelConfig>, prompt?: Partial<Prompt>, options?: Partial<CallOptions>) {
      const { signal } = new AbortController();
      return modelAnswer.parse(
        await models.complete(configOf(config), promptOf(prompt), { signal, ...options }),
      );
    },
  };
}

/** A question, this answer to it and the results of its calls, as a run would hold them. */
export function conversationAfter(answer: ModelAnswer): Message[] {
  const [spoken, ...results] = turnOf(replyIn(answer), 1);
  const { model, endpoint } = answer;
  return [{ role: 'user', text: 'Hi' }, { ...spoken, model, endpoint } as Message, ...results];
}

export const SIGNED = { type: 'thinking', thinking: 'Look first.', signature: 'opaque-signature' };

/** A whole reply in each API: reasoning that is opaque, and then one call. */
export const REPLIES = {
  chat: {
    choices: [
      {
        finish_reason: 'tool_calls',
        message: {
          reasoning_details: [{ type: 'reasoning.encrypted', data: 'opaque-data' }],
          tool_calls: [
            {
              id: 'opaque-id',
              function: { name: 'look', arguments: '{}' },
              extra_content: { google: { thought_signature: 'opaque-signature' } },
            },
          ],
        },
      },
    ],
  },
  responses: {
    status: 'completed',
    output: [
      { type: 'reasoning', id: 'rs_opaque', summary: [], encrypted_content: 'opaque-content' },
      { type: 'function_call', id: 'fc_opaque', call_id: 'opaque-id', name: 'look', arguments: '{}' },
    ],
  },
  anthropic: {
    content: [SIGNED, { type: 'tool_use', id: 'opaque-id', name: 'look', input: {} }],
    stop_reason: 'tool_use',
  },
};

export function replyAt(path: string): object {
  return REPLIES[
    path.endsWith('/messages') ? 'anthropic' : path.endsWith('/responses') ? 'responses' : 'chat'
  ];
}
