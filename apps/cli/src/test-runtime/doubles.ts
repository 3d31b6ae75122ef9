// Scripts go in as a stand-in and as code tools, so their time-outs, errors and results take the usual paths.
import { jsonObject, type Prompt, type ToolSpec } from '@belay/contracts';
import { createModels } from '@belay/models';
import { defineTool, type StandIn } from '@belay/sdk';
import type { TestRuntimeOptions } from '@belay/sdk/testing';
import { createTools } from '@belay/tools';
import { z } from 'zod';
import type { Outside } from '../runtime/services.ts';

const DELIVERED = 204;
const DOUBLE = { kind: 'code', file: 'this test' } as const;

function scriptOf(model: TestRuntimeOptions['model'], prompts: Prompt[]): StandIn {
  return (prompt) => {
    const count = prompts.push(prompt);
    if (typeof model === 'function') return model(prompt);
    const reply = model[count - 1];
    if (reply === undefined)
      throw new Error(`reply ${count} was asked for, but the script has ${model.length}`);
    return reply;
  };
}

export function doublesFor({ model, tools = {} }: TestRuntimeOptions, prompts: Prompt[]): Outside {
  const script = scriptOf(model, prompts);
  const doubles = Object.entries(tools).map(([name, double]) =>
    defineTool({
      name,
      description: '',
      input: z.looseObject({}),
      execute: (args, context) => double(jsonObject.parse(args), context),
    }),
  );
  const unlessDoubled = (tool: ToolSpec): ToolSpec =>
    tool.connection.kind === 'wait' && Object.hasOwn(tools, tool.name)
      ? { ...tool, connection: DOUBLE }
      : tool;
  return {
    rewrite: (bundle) => ({
      ...bundle,
      definitions: bundle.definitions.map((it) => ({ ...it, tools: it.tools.map(unlessDoubled) })),
    }),
    sendWebhook: () => Promise.resolve(DELIVERED),
    createModels({ environment }) {
      const models = createModels({ environment, importModule: async () => ({ default: script }) });
      return {
        ...models,
        complete: (config, ...rest) =>
          models.complete({ ...config, model: '', standIn: 'of this test' }, ...rest),
        replyLimits: () => Promise.resolve(undefined),
        estimateUsd: () => Promise.resolve(0),
      };
    },
    createTools(options) {
      const real = createTools(options);
      const doubled = createTools({
        environment: options.environment,
        importModule: async () => ({ default: doubles }),
      });
      return {
        async perform(tool, invocation, onLate) {
          if (Object.hasOwn(tools, tool.name)) {
            const double = { ...tool, connection: DOUBLE };
            // A double has no schema, and takes the arguments as granted.
            const outcome = await doubled.perform(double, { ...invocation, given: undefined }, onLate);
            // A double that keeps throwing is no outage for a test to wait out.
            const isLast = invocation.readOnly && invocation.attempt >= tool.attempts;
            return isLast && outcome.status !== 'ok'
              ? { status: 'failed', error: outcome.error, transient: false }
              : outcome;
          }
          // A double leaves no trace in the workspace.
          const earlierCommands = invocation.earlierCommands?.filter((it) => !Object.hasOwn(tools, it.tool));
          return real.perform(tool, { ...invocation, earlierCommands }, onLate);
        },
        async close() {
          await Promise.all([real.close(), doubled.close()]);
        },
      };
    },
  };
}
