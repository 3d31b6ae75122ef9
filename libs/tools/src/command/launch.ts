// What a command is started with: its templates and variables, filled in.
import {
  asText,
  resolveVariables,
  UserError,
  variablesIn,
  type CommandConnection,
  type Environment,
  type JsonObject,
} from '@belay/contracts';
import { evaluate, ExpressionError, renderText } from '@belay/policy';
import type { Attempt } from '../attempt.ts';
import { bareText, markNumbers, withoutMarks } from '../bare-numbers.ts';
import { secretsInEnvironment } from '../secrets/discover.ts';

export interface Launch {
  readonly program: string;
  readonly args: readonly string[];
  readonly stdin: string;
  readonly env: Readonly<Record<string, string>>;
}

/** The marks show where long integers end up, unless the expression computes with one and so gives something else. */
function textOf(source: string, args: JsonObject, marked: JsonObject): string {
  const plain = asText(evaluate(source, { args }));
  if (marked === args) return plain;
  try {
    const value = evaluate(source, { args: marked });
    return typeof value === 'object' && withoutMarks(asText(value)) === plain ? bareText(value) : plain;
  } catch (error) {
    if (error instanceof ExpressionError) return plain;
    throw error;
  }
}

export function launchOf(
  connection: CommandConnection,
  attempt: Attempt,
  environment: Environment,
  input: JsonObject,
): Launch {
  const marked = markNumbers(input, attempt.args);
  const fill = (text: string, literal?: (text: string) => string): string =>
    asText(renderText(text, (source) => textOf(source, attempt.args, marked), literal));

  const env = Object.entries(connection.env).map(([name, setting]): [string, string] => {
    for (const variable of variablesIn(setting)) {
      attempt.hide(secretsInEnvironment({ [name]: environment[variable.name] }));
    }
    // Only the definition's own text is searched for variables, and their values are never read as templates.
    return [name, fill(setting, (text) => resolveVariables(text, environment))];
  });
  const [program = '', ...templates] = connection.argv;
  const args = templates.map((template) => fill(template));
  if ([program, ...args, ...env.flat()].some((word) => word.includes('\0'))) {
    throw new UserError('an argument or a variable of a program cannot hold a NUL character.');
  }
  return { program, args, stdin: fill(connection.stdin ?? ''), env: Object.fromEntries(env) };
}
