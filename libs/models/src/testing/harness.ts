import { onTestFinished } from 'vitest';
import {
  modelAnswer,
  type AssistantMessage,
  type Charge,
  type Environment,
  type Message,
  type ModelAnswer,
  type ModelConfig,
  type ModelFailure,
  type ModelReply,
  type Prompt,
  type ToolOffer,
} from '@belay/contracts';
import {
  startModelServer,
  type ModelHandler,
  type ModelServer,
  type RawReply,
} from '../../../../test/support/model-server.ts';
import { FORMATS } from '../formats.ts';
import { createModels, type CallOptions } from '../index.ts';
import { chargeForExchange } from '../price.ts';

export function configOf(overrides: Partial<ModelConfig> = {}): ModelConfig {
  return {
    name: 'default',
    model: 'test-model',
    baseUrl: '${MODEL_URL}',
    api: 'chat',
    stream: true,
    params: {},
    timeoutMs: 30_000,
    attempts: 3,
    ...overrides,
  };
}

export function promptOf(overrides: Partial<Prompt> = {}): Prompt {
  return {
    definition: 'helper',
    system: '',
    messages: [{ role: 'user', text: 'Hi' }],
    tools: [],
    ...overrides,
  };
}

export function offers(...names: string[]): ToolOffer[] {
  return names.map((name) => ({ name, description: 'A tool.', input: { type: 'object' } }));
}

/** A reply as the planner puts it back into the conversation, with an answer for each call. */
export function turnOf(reply: ModelReply, step: number): Message[] {
  const calls = reply.calls.map((call, index) => ({ ...call, callId: `c${step}-${index}` }));
  const spoken: AssistantMessage = {
    role: 'assistant',
    model: 'test-model',
    text: reply.text,
    calls,
    echo: reply.echo,
  };
  return [
    spoken,
    ...calls.map(({ callId, tool }): Message => ({ role: 'tool', callId, tool, ok: true, text: 'ok' })),
  ];
}

export interface Harness {
  readonly server: ModelServer;
  ask(
    config?: Partial<ModelConfig>,
    prompt?: Partial<Prompt>,
    options?: Partial<CallOptions>,
  ): Promise<ModelAnswer>;
}

/** A server and a client that last as long as the test. Every answer is checked against its contract. */
export async function serve(handler: ModelHandler, environment: Environment = {}): Promise<Harness> {
  const server = await startModelServer(handler);
  const models = createModels({
    environment: { MODEL_URL: server.url, ...environment },
    importModule: (path) => Promise.reject(new Error(`No script at ${path}`)),
  });
  onTestFinished(async () => {
    await models.close();
    await server.close();
  });
  return {
    server,
    async ask(config, prompt, options) {
      const { signal } = new AbortController();
      return modelAnswer.parse(
        await models.complete(configOf(config), promptOf(prompt), { signal, ...options }),
      );
    },
  };
}

/** An entry whose price is listed. For working out prices only: no test may call it. */
export const LISTED = { model: 'gpt-4o', baseUrl: 'https://api.openai.com/v1' };

/** What a reply with this body would cost, with no request made. */
export function chargeOf(body: string, overrides: Partial<ModelConfig>): Promise<Charge> {
  const config = configOf(overrides);
  const reader = FORMATS[config.api].reader(promptOf(), () => {});
  reader.push(Buffer.from(body));
  reader.end();
  return chargeForExchange({ request: promptOf(), prompt: promptOf() }, reader, config, {});
}

export function replyIn(answer: ModelAnswer): ModelReply {
  if (answer.ok) return answer.reply;
  throw new Error(`Expected a reply, got: ${answer.failure.message}`);
}

export function failureIn(answer: ModelAnswer): ModelFailure {
  if (!answer.ok) return answer.failure;
  throw new Error(`Expected a failure, got: ${JSON.stringify(answer.reply).slice(0, 200)}`);
}

export function chunk(delta: object, finishReason: string | null = null): object {
  return { choices: [{ index: 0, delta, finish_reason: finishReason }] };
}

export function events(...payloads: (object | string)[]): string {
  return payloads
    .map((data) => `data: ${typeof data === 'string' ? data : JSON.stringify(data)}\n\n`)
    .join('');
}

export function ok(body: RawReply['body']): RawReply {
  return { status: 200, body };
}

export function never(): Promise<never> {
  return new Promise(() => {});
}
