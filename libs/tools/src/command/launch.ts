// What a command is started with: its templates and variables, filled in.
import {
  asText,
  resolveVariables,
  UserError,
  variablesIn,
  type CommandConnection,
  type Environment,
} from '@belay/contracts';
import { render } from '@belay/policy';
import type { Attempt } from '../attempt.ts';
import { secretsInEnvironment } from '../secrets/discover.ts';

export interface Launch {
  readonly program: string;
  readonly args: readonly string[];
  readonly stdin: string;
  readonly env: Readonly<Record<string, string>>;
}

export function launchOf(connection: CommandConnection, attempt: Attempt, environment: Environment): Launch {
  const fill = (text: string, literal?: (text: string) => string): string =>
    asText(render(text, { args: attempt.args }, literal));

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
