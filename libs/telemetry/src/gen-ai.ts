// Spans for model calls and tool calls, by OpenTelemetry's conventions for generative AI.
import {
  shorten,
  STAND_IN,
  type Environment,
  type Message,
  type ModelAnswer,
  type ModelReply,
} from '@belay/contracts';
import { resolveModel, type Models } from '@belay/models';
import type { Tools } from '@belay/tools';
import { SpanKind, SpanStatusCode, trace, type Attributes, type Span, type Tracer } from '@opentelemetry/api';

export interface GenAiOptions {
  readonly tracer: Tracer;
  readonly environment: Environment;
  /** Prompts, replies, arguments and results. Off unless asked for, since they hold users' data. */
  readonly withContent: boolean;
}

const CONTENT_LENGTH = 32_000;
const MOST_MESSAGES = 50;
const FINISH_REASONS = { complete: 'stop', length: 'length', filtered: 'content_filter' } as const;

/** Only the kind of failure: its message may quote a user. */
export function markFailed(span: Span, type: string): void {
  span.setAttribute('error.type', type).setStatus({ code: SpanStatusCode.ERROR });
}

export function tracedModels(models: Models, { tracer, environment, withContent }: GenAiOptions): Models {
  return {
    ...models,
    async complete(config, prompt, options): Promise<ModelAnswer> {
      if (!trace.getActiveSpan()?.isRecording()) return models.complete(config, prompt, options);
      const model = resolveModel(config, environment);
      const span = tracer.startSpan(`chat ${model}`, {
        kind: SpanKind.CLIENT,
        attributes: {
          'gen_ai.operation.name': 'chat',
          // The conventions name the protocol's maker for any compatible server.
          'gen_ai.provider.name':
            model === STAND_IN ? STAND_IN : config.api === 'anthropic' ? 'anthropic' : 'openai',
          'gen_ai.request.model': model,
          ...(withContent && {
            'gen_ai.input.messages': content(prompt.messages.slice(-MOST_MESSAGES).map(messageOf)),
          }),
        },
      });
      const answer = await models.complete(config, prompt, options);
      span.setAttributes(usageOf(answer));
      if (answer.ok) span.setAttributes(replyOf(answer.reply, withContent));
      else markFailed(span, String(answer.failure.status ?? answer.failure.kind));
      span.end();
      return answer;
    },
  };
}

export function tracedTools(tools: Tools, { tracer, withContent }: GenAiOptions): Tools {
  return {
    ...tools,
    async perform(tool, invocation, onLate): ReturnType<Tools['perform']> {
      if (!trace.getActiveSpan()?.isRecording()) return tools.perform(tool, invocation, onLate);
      const span = tracer.startSpan(`execute_tool ${tool.name}`, {
        attributes: {
          'gen_ai.operation.name': 'execute_tool',
          'gen_ai.tool.name': tool.name,
          'gen_ai.tool.call.id': invocation.callId,
          'gen_ai.tool.type': 'function',
          'belay.tool.effect': tool.effect,
          'belay.tool.attempt': invocation.attempt,
          ...(withContent && { 'gen_ai.tool.call.arguments': content(invocation.args) }),
        },
      });
      const outcome = await tools.perform(tool, invocation, onLate);
      if (outcome.status !== 'ok') markFailed(span, outcome.status);
      else if (withContent && !invocation.masked)
        span.setAttribute('gen_ai.tool.call.result', content(outcome.result));
      span.end();
      return outcome;
    },
  };
}

function usageOf({ charge }: ModelAnswer): Attributes {
  return {
    'gen_ai.usage.input_tokens': charge?.usage?.inputTokens,
    'gen_ai.usage.output_tokens': charge?.usage?.outputTokens,
    'gen_ai.usage.cache_read.input_tokens': charge?.usage?.cachedTokens,
    'gen_ai.usage.reasoning.output_tokens': charge?.usage?.reasoningTokens,
  };
}

function replyOf({ text, calls, finish }: ModelReply, withContent: boolean): Attributes {
  const reason = finish === 'complete' && calls.length > 0 ? 'tool_call' : FINISH_REASONS[finish];
  const parts = [
    ...textParts(text),
    ...calls.map(({ tool, args }) => ({ type: 'tool_call', name: tool, arguments: args })),
  ];
  return {
    'gen_ai.response.finish_reasons': [reason],
    ...(withContent && {
      'gen_ai.output.messages': content([{ role: 'assistant', parts, finish_reason: reason }]),
    }),
  };
}

function messageOf(message: Message): object {
  const { role, text } = message;
  if (message.role === 'tool')
    return { role, parts: [{ type: 'tool_call_response', id: message.callId, response: text }] };
  const calls = message.role === 'assistant' ? message.calls : [];
  const callParts = calls.map(({ callId, tool, args }) => ({
    type: 'tool_call',
    id: callId,
    name: tool,
    arguments: args,
  }));
  return { role, parts: [...textParts(text), ...callParts] };
}

function textParts(text: string): object[] {
  return text === '' ? [] : [{ type: 'text', content: text }];
}

/** Long strings are shortened one by one, so that the attribute stays JSON. */
function content(value: unknown): string {
  return JSON.stringify(value, (_key, part: unknown) =>
    typeof part === 'string' ? shorten(part, CONTENT_LENGTH) : part,
  );
}
