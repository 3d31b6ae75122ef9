import type { Environment, HttpConnection, JsonObject, ToolOutcome, ToolSpec } from '@belay/contracts';
import { toolOutcome } from '@belay/contracts';
import { onTestFinished } from 'vitest';
import { z } from 'zod';
import { startToolServer, type ToolHandler, type ToolServer } from '../../../../test/support/tool-server.ts';
import { createTools, type CodeTool, type Invocation, type Tools } from '../index.ts';

export function spec(connection: ToolSpec['connection']): ToolSpec {
  const settings = { description: '', scope: 'tools:pay', input: {}, timeoutMs: 1000, attempts: 1 };
  return { name: 'pay', effect: 'write', pool: 'default', connection, ...settings };
}

export function invocation(args: JsonObject = {}, signal = new AbortController().signal): Invocation {
  return { args, runId: 'run-1', callId: 'call-1', attempt: 2, idempotencyKey: 'key-1', signal };
}

export function openTools(environment: Environment, module: Record<string, unknown> = {}): Tools {
  const tools = createTools({
    environment,
    importModule: (path) =>
      path === 'tools/pay.ts' ? Promise.resolve(module) : Promise.reject(new Error('no file')),
  });
  onTestFinished(() => tools.close());
  return tools;
}

export interface HttpFixture {
  readonly server: ToolServer;
  readonly tools: Tools;
  call(connection?: Partial<HttpConnection>, args?: JsonObject, signal?: AbortSignal): Promise<ToolOutcome>;
}

/** A server, and tools that know it as `${BASE}` and `${HOST}`. */
export async function serve(handler: ToolHandler, environment: Environment = {}): Promise<HttpFixture> {
  const server = await startToolServer(handler);
  onTestFinished(() => server.close());
  const tools = openTools({ BASE: server.url, HOST: new URL(server.url).host, ...environment });
  return {
    server,
    tools,
    async call(connection, args, signal) {
      const tool = spec({ kind: 'http', method: 'POST', url: '${BASE}/pay', headers: {}, ...connection });
      return toolOutcome.parse(await tools.perform(tool, invocation(args, signal)));
    },
  };
}

export const CODE_SPEC = spec({ kind: 'code', file: 'tools/pay.ts' });

export function codeTool(
  execute: CodeTool['execute'],
  input: z.ZodType = z.looseObject({}),
  name = 'pay',
): CodeTool {
  return Object.assign({ name, input, execute }, { [Symbol.for('belay.tool')]: true });
}

export function runCode(execute: CodeTool['execute'], environment: Environment = {}): Promise<ToolOutcome> {
  return openTools(environment, { default: codeTool(execute) }).perform(CODE_SPEC, invocation());
}
