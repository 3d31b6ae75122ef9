import {
  LIMITS,
  MissingVariableError,
  shorten,
  wellFormed,
  type Environment,
  type ToolOutcome,
  type ToolSpec,
} from '@belay/contracts';
import { describeError, failed, UnstartedError, type Attempt } from './attempt.ts';
import { performCode, type ImportModule } from './code/code-tool.ts';
import { Commands, type CommandOptions } from './command/command-tool.ts';
import { createToolDispatcher } from './http/exchange.ts';
import { performHttp } from './http/http-tool.ts';
import { Logins } from './http/oauth.ts';
import type { McpTools } from './mcp/mcp-tools.ts';
import type { NatsTools } from './nats/nats-tools.ts';
import { Secrets } from './secrets/secrets.ts';
import type { Invocation, Tools } from './tools.ts';

export interface ToolsOptions {
  /** Searched for secrets once, when the tools are created. */
  readonly environment: Environment;
  /** Called on every attempt at a code tool, so any caching is the caller's. */
  readonly importModule: ImportModule;
  /** Where MCP servers are started. Default: the working folder. */
  readonly definitionsDir?: string;
  /** Without these, command tools are refused. */
  readonly commands?: CommandOptions;
}

type Perform = (attempt: Attempt) => Promise<ToolOutcome>;

function interrupted(toolName: string, signal: AbortSignal, begun: boolean): ToolOutcome {
  const reason = describeError(signal.reason);
  if (begun) return { status: 'unknown', error: `${toolName} was interrupted: ${reason}` };
  return failed(`${toolName} was not started: ${reason}`, true);
}

function thrown(toolName: string, error: unknown, begun: boolean): ToolOutcome {
  if (error instanceof MissingVariableError) {
    const sentence = `The tool ${toolName} needs the environment variable ${error.variable}, which is not set.`;
    return begun ? { status: 'unknown', error: sentence } : failed(sentence);
  }
  const cause = describeError(error);
  if (begun) return { status: 'unknown', error: `${toolName} threw an error: ${cause}` };
  const retry = error instanceof UnstartedError ? error.retry : { transient: false };
  return { status: 'failed', error: `${toolName} was not called: ${cause}`, ...retry };
}

/** Redacts first: a cut through a secret would leave a part that no longer matches. */
function publishable(outcome: ToolOutcome, secrets: Secrets, hidden: readonly string[]): ToolOutcome {
  if (outcome.status === 'ok') {
    const text = outcome.text && { text: secrets.redactText(outcome.text, hidden).toWellFormed() };
    return { ...outcome, result: wellFormed(secrets.redact(outcome.result, hidden)), ...text };
  }
  const error = shorten(secrets.redactText(outcome.error, hidden), LIMITS.errorLength);
  const result = 'result' in outcome &&
    outcome.result !== undefined && { result: wellFormed(secrets.redact(outcome.result, hidden)) };
  return { ...outcome, error: error.toWellFormed(), ...result };
}

async function supervise(
  { name: toolName, connection }: ToolSpec,
  invocation: Invocation,
  perform: Perform,
  secrets: Secrets,
  onLate: ((outcome: ToolOutcome) => void) | undefined,
): Promise<ToolOutcome> {
  const { signal, hangUp: listening = signal } = invocation;
  // Code and commands are stopped by `signal`, so an error that they give after it proves nothing.
  const hangUp = ['http', 'mcp', 'nats'].includes(connection.kind) ? listening : signal;
  if (signal.aborted) return publishable(interrupted(toolName, signal, false), secrets, []);

  const hidden: string[] = [];
  let begun = false;
  const attempt: Attempt = {
    ...invocation,
    toolName,
    hangUp,
    begin(): void {
      signal.throwIfAborted();
      begun = true;
    },
    turnedAway: (): void => void (begun = false),
    hide: (values): void => void hidden.push(...values),
  };

  let answer: (outcome: ToolOutcome) => void;
  const answered = new Promise<ToolOutcome>((resolve) => (answer = resolve));
  const onAbort = (): void => answer(interrupted(toolName, signal, begun));
  signal.addEventListener('abort', onAbort, { once: true });
  void perform(attempt)
    .catch((error: unknown) => thrown(toolName, error, begun))
    .then((outcome) => {
      signal.removeEventListener('abort', onAbort);
      if (!signal.aborted) answer(outcome);
      else if (outcome.status === 'ok' || !hangUp.aborted) onLate?.(publishable(outcome, secrets, hidden));
      else if (!listening.aborted)
        onLate?.(publishable(interrupted(toolName, signal, begun), secrets, hidden));
    });
  return publishable(await answered, secrets, hidden);
}

export function createTools(options: ToolsOptions): Tools {
  const { environment, importModule, definitionsDir = '.' } = options;
  const commands = options.commands && new Commands(options.commands, environment);
  const secrets = new Secrets(environment);
  const dispatcher = createToolDispatcher(environment);
  const logins = new Logins(environment, dispatcher, secrets);
  let nats: Promise<NatsTools> | undefined;
  const loadNats = (): Promise<NatsTools> =>
    (nats ??= import('./nats/nats-tools.ts').then((it) => new it.NatsTools(environment)));
  let mcp: Promise<McpTools> | undefined;
  const loadMcp = (): Promise<McpTools> =>
    (mcp ??= import('./mcp/mcp-tools.ts').then(
      (it) => new it.McpTools({ environment, definitionsDir }, logins),
    ));

  function performerOf({ connection, input }: ToolSpec): Perform {
    if (connection.kind === 'mcp')
      return async (attempt) => (await loadMcp()).perform(connection, input, attempt);
    if (connection.kind === 'http')
      return (attempt) => performHttp(connection, input, attempt, { environment, dispatcher, logins });
    if (connection.kind === 'nats')
      return async (attempt) => (await loadNats()).perform(connection, input, attempt);
    if (connection.kind === 'code')
      return (attempt) => performCode(connection, attempt, importModule, secrets);
    if (connection.kind === 'command' && commands)
      return (attempt) => commands.perform(connection, input, attempt);
    return () => Promise.resolve(failed(`An executor does not run tools of kind ${connection.kind}.`));
  }

  return {
    perform(tool, invocation, onLate): Promise<ToolOutcome> {
      return supervise(tool, invocation, performerOf(tool), secrets, onLate);
    },
    async close(): Promise<void> {
      const loaded = [mcp, nats].map(async (tools) => (await tools)?.close());
      await Promise.all([dispatcher.destroy(), commands?.close(), ...loaded]);
    },
  };
}
