import { resolveVariables, type Environment, type McpServer } from '@belay/contracts';
import type { Attempt } from '../attempt.ts';
import { ownHeaders } from '../http/headers.ts';
import type { Login, Logins } from '../http/oauth.ts';
import { parseTemplate } from '../http/url.ts';
import { secretsInEnvironment } from '../secrets/discover.ts';

export interface Surroundings {
  readonly environment: Environment;
  /** Where a stdio server runs. */
  readonly definitionsDir: string;
}

export interface ProgramAddress {
  readonly command: string;
  readonly args: readonly string[];
  readonly env: Environment;
  readonly cwd: string;
}

export interface HttpAddress {
  readonly url: string;
  readonly headers: Record<string, string>;
  readonly login: Login | undefined;
}

/** A server's settings with their variables filled in. It holds secrets. */
export type Address = ProgramAddress | HttpAddress;

/** Throws a UserError where a variable is missing or gives no URL. */
export function addressOf(
  server: McpServer,
  { environment, definitionsDir }: Surroundings,
  logins: Logins,
  redactor: Pick<Attempt, 'hide'>,
): Address {
  if ('url' in server) {
    const { url, secrets } = parseTemplate(server.url, environment);
    redactor.hide(secrets);
    const headers = ownHeaders(server.headers, url, { hide: (values) => redactor.hide(values) }, environment);
    const login = server.auth && logins.of(server.auth, redactor);
    return { url: url.origin + url.pathname + url.search, headers, login };
  }
  const fill = (text: string): string => resolveVariables(text, environment);
  const env = Object.fromEntries(Object.entries(server.env).map(([name, value]) => [name, fill(value)]));
  redactor.hide(secretsInEnvironment(env));
  return {
    command: fill(server.command),
    args: server.args.map(fill),
    env: { PATH: environment.PATH ?? process.env.PATH, ...env },
    cwd: definitionsDir,
  };
}
