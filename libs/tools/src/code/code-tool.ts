import { named, TOOL_ERROR_MARK, UserError, type CodeConnection, type ToolOutcome } from '@belay/contracts';
import { describeError, failed, type Attempt } from '../attempt.ts';
import type { Secrets } from '../secrets/secrets.ts';
import { toolsExportedBy, type CodeTool } from './exports.ts';
import { parseArguments } from './parse-arguments.ts';
import { toResult } from './result.ts';

/** Loads a file, given its path inside the definitions folder. */
export type ImportModule = (path: string) => Promise<Record<string, unknown>>;

function isToolError(error: unknown): error is { readonly transient?: unknown } {
  return typeof error === 'object' && error !== null && Reflect.get(error, TOOL_ERROR_MARK) === true;
}

async function load(file: string, name: string, importModule: ImportModule): Promise<CodeTool> {
  let tools: CodeTool[];
  try {
    tools = toolsExportedBy(await importModule(file));
  } catch (error) {
    throw new UserError(`this executor cannot load ${file}: ${describeError(error)}`);
  }
  const tool = named(tools, name);
  if (tool) return tool;
  throw new UserError(`this executor's copy of ${file} exports no such tool.`);
}

export async function performCode(
  connection: CodeConnection,
  attempt: Attempt,
  importModule: ImportModule,
  secrets: Secrets,
): Promise<ToolOutcome> {
  const tool = await load(connection.file, attempt.toolName, importModule);
  const parsed = await parseArguments(tool.input, attempt.args);
  if ('problem' in parsed) return failed(`The arguments are not valid: ${parsed.problem}`);

  const { runId, callId, idempotencyKey, signal } = attempt;
  const secret = (name: string): string => secrets.read(name);
  const context = { runId, callId, attempt: attempt.attempt, idempotencyKey, signal, secret };
  attempt.begin();
  try {
    return { status: 'ok', result: toResult(await tool.execute(parsed.data, context)) };
  } catch (error) {
    if (isToolError(error)) return failed(describeError(error), error.transient === true);
    throw error;
  }
}
