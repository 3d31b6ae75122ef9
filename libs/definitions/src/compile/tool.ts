import type { ToolSpec } from '@belay/contracts';
import { asTemplate } from '../command-placeholders.ts';
import type { WrittenTool } from '../folder.ts';
import { checked, unlessEmpty, withArgs } from './parts.ts';

export const CALL_TIMEOUT_MS = 30_000;
const CALL_ATTEMPTS = 3;
/** A child run may wait for a person. */
const CHILD_TIMEOUT_MS = 86_400_000;

export function compileTool(tool: WrittenTool): ToolSpec {
  const { name, description, scope, timeout, retry, pool, failedWhen, ref, fallback, reconcile } = checked(
    tool.parsed,
  );
  const { settlesWithin, select, maxTokens, untrusted, undo } = checked(tool.parsed);
  const { effect, input, child } = tool;
  const connection = compileConnection(tool);
  // A command that times out is slow or stuck, which no wait mends.
  const mayBeDown = effect === 'read' && ['http', 'mcp', 'nats', 'code'].includes(connection.kind);
  return {
    name,
    description: description ?? child?.draft.description ?? '',
    scope: scope ?? `tools:${name}`,
    effect,
    input: input && Object.keys(input).length > 0 ? input : { type: 'object', properties: {} },
    connection,
    timeoutMs: timeout ?? (child ? CHILD_TIMEOUT_MS : CALL_TIMEOUT_MS),
    settlesWithinMs: settlesWithin,
    attempts: child || connection.kind === 'wait' ? 1 : (retry.attempts ?? CALL_ATTEMPTS),
    untilTimeout: (mayBeDown && retry.attempts === undefined) || undefined,
    pool,
    failedWhen,
    ref,
    select: typeof select === 'string' ? select : undefined,
    maxTokens,
    untrusted: Array.isArray(untrusted) ? unlessEmpty(untrusted) : untrusted === true || undefined,
    fallback,
    reconcile: reconcile && withArgs(reconcile),
    undo: undo && withArgs(undo),
  };
}

function compileConnection(tool: WrittenTool): ToolSpec['connection'] {
  if (tool.form === 'code') return { kind: 'code', file: tool.site.file };
  if (tool.form === 'offered') return tool.connection;
  if (tool.form === 'skill' || tool.form === 'withdraw') return { kind: tool.form };
  if (tool.form === 'memory') return { kind: 'memory', action: tool.action };
  const { http, nats, command, agent, wait } = checked(tool.parsed);
  if (wait?.for !== undefined) return { kind: 'wait', ms: wait.for };
  if (wait)
    return {
      kind: 'wait',
      ms: checked(wait.timeout),
      signal: { event: checked(wait.event), key: checked(wait.key) },
    };
  if (http) return { kind: 'http', ...http, headers: http.headers ?? {} };
  if (nats) return { kind: 'nats', ...nats, headers: nats.headers ?? {} };
  if (!command) return { kind: 'agent', definition: checked(agent) };
  return {
    kind: 'command',
    ...command,
    argv: command.argv.map((word) => asTemplate(word, tool.input)),
    stdin: command.stdin && asTemplate(command.stdin, tool.input),
    env: command.env ?? {},
  };
}
