import {
  isJsonObject,
  named,
  TOOL_ERROR_MARK,
  UserError,
  type CodeConnection,
  type Json,
  type ToolOutcome,
} from '@belay/contracts';
import { describeError, failed, type Attempt } from '../attempt.ts';
import type { Secrets } from '../secrets/secrets.ts';
import { toolsExportedBy, type CodeTool } from './exports.ts';
import { parseArguments } from './parse-arguments.ts';
import { asGranted, isGranted, judgedForm } from './granted.ts';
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

function judgeAgain(parsedArgs: Json): ToolOutcome {
  if (!isJsonObject(parsedArgs))
    return failed('Its schema must turn the arguments into an object that can be judged.');
  const error = 'It was not started, since its schema changed the granted arguments.';
  return { status: 'failed', error, transient: true, parsedArgs };
}

export async function performCode(
  connection: CodeConnection,
  attempt: Attempt,
  importModule: ImportModule,
  secrets: Secrets,
): Promise<ToolOutcome> {
  const tool = await load(connection.file, attempt.toolName, importModule);
  const parsed = await parseArguments(tool.input, attempt.given ?? attempt.args);
  if ('problem' in parsed) return failed(`The arguments are not valid: ${parsed.problem}`);
  const args = attempt.parsed ? asGranted(parsed.data, attempt.args, secrets) : parsed.data;
  // The definition's own reads have no grant to keep to.
  if (!attempt.readOnly && !attempt.parsed && !isGranted(args, attempt.args, secrets))
    return judgeAgain(judgedForm(args, secrets));

  const { runId, callId, idempotencyKey, signal } = attempt;
  const secret = (name: string): string => secrets.read(name);
  const context = { runId, callId, attempt: attempt.attempt, idempotencyKey, signal, secret };
  attempt.begin();
  try {
    return { status: 'ok', result: toResult(await tool.execute(args, context)) };
  } catch (error) {
    if (isToolError(error)) return failed(describeError(error), error.transient === true);
    throw error;
  }
}
