// Turns a model entry and the environment into what a call needs.
import { unescape } from 'node:querystring';
import {
  hashOf,
  isSecretHeader,
  resolveVariables,
  STAND_IN,
  variablesIn,
  type Environment,
  type ModelConfig,
} from '@belay/contracts';
import { ProblemError } from './problem.ts';

const ID_LENGTH = 12;

export interface Endpoint {
  /** The same for entries that speak one API to one server with one key, and so can read each other's opaque fields. */
  readonly id: string;
  /** Without a login, a query or a slash at its end. */
  readonly baseUrl: string;
  readonly host: string;
  readonly query: Readonly<Record<string, string>>;
  /** Empty if there is none. */
  readonly apiKey: string;
  /** By their names in lower case. They take the place of the client's own. */
  readonly headers: Readonly<Record<string, string>>;
  /** What must never be repeated, in each spelling that a server might send back. */
  readonly secrets: readonly string[];
}

/**
 * The `model` of every answer for this entry: the provider's name for it, or `stand-in`. Where there is
 * neither, it is the entry's own name, and a call fails with what to set.
 */
export function resolveModel(config: ModelConfig, environment: Environment): string {
  if (standInOf(config, environment) !== undefined) return STAND_IN;
  return resolveOrEmpty(config.model, environment) || config.name;
}

/** The script that answers for this entry, if one does. */
export function standInOf(config: ModelConfig, environment: Environment): string | undefined {
  return resolveOrEmpty(config.model, environment) === '' ? config.standIn : undefined;
}

/** A setting's value, or nothing if it needs a variable that is not set. */
export function resolveOrEmpty(setting: string, environment: Environment): string {
  return unsetVariable(setting, environment) ? '' : resolveVariables(setting, environment).trim();
}

/** Throws a `setup` problem for the first setting that is missing or unusable. */
export function resolveEndpoint(config: ModelConfig, environment: Environment): Endpoint {
  if (required('model', config.model, environment) === '') {
    const variable = variablesIn(config.model)[0]?.name;
    const setting = variable === undefined ? 'its `model`' : `the environment variable ${variable}`;
    throw setupProblem(`names no model: set ${setting}, or give the entry a standIn`);
  }
  const url = httpUrl(required('baseUrl', config.baseUrl, environment), config);
  const apiKey = required('apiKey', config.apiKey ?? '', environment);
  if (/[^\x20-\x7E]/.test(apiKey)) {
    throw setupProblem('has an apiKey with a character that an HTTP header cannot carry');
  }

  const login = [unescape(url.username), unescape(url.password)];
  const basic = login.some(Boolean) ? Buffer.from(login.join(':')).toString('base64') : '';
  const queryKeys = [...url.searchParams].filter(([name]) =>
    /key|token|secret|sig|pass|auth|code/i.test(name),
  );
  const headers = headersOf(config, environment);
  const secrets = [
    apiKey,
    basic,
    ...login,
    ...queryKeys.map(([, value]) => value),
    ...secretsInHeaders(config, environment),
  ].filter(Boolean);
  // Anthropic's client adds the version itself, where OpenAI's expects it in the address.
  const baseUrl = url.origin + url.pathname.replace(config.api === 'anthropic' ? /(\/v1)?\/?$/ : /\/$/, '');
  // Keys count as they are written, so that the log holds nothing that was made from a variable's secret.
  const keys = [
    config.apiKey ?? '',
    ...Object.entries(config.headers ?? {}).filter(([name]) => isSecretHeader(name)),
  ];
  return {
    id: hashOf([config.api, baseUrl, keys]).slice(0, ID_LENGTH),
    baseUrl,
    host: url.host,
    query: Object.fromEntries(url.searchParams),
    apiKey,
    headers: { ...(apiKey === '' && basic !== '' && { authorization: `Basic ${basic}` }), ...headers },
    secrets: [...new Set(secrets.flatMap(spellingsOf))],
  };
}

function spellingsOf(secret: string): string[] {
  const inJson = JSON.stringify(secret).slice(1, -1);
  return [secret, encodeURIComponent(secret), inJson, inJson.replaceAll('/', '\\/')];
}

function headersOf({ headers = {} }: ModelConfig, environment: Environment): Record<string, string> {
  return Object.fromEntries(
    Object.entries(headers).map(([name, setting]) => {
      const value = required(`header ${name}`, setting, environment);
      if (/[^\t\x20-\x7E\x80-\xFF]/.test(value)) {
        throw setupProblem(`has a header ${name} with a character that an HTTP header cannot carry`);
      }
      return [name.toLowerCase(), value];
    }),
  );
}

/** What a variable puts into any header, and all of a header that is named like a credential, less its scheme. */
function secretsInHeaders({ headers = {} }: ModelConfig, environment: Environment): string[] {
  return Object.entries(headers).flatMap(([name, setting]) => [
    ...variablesIn(setting).map((variable) => environment[variable.name]?.trim() ?? ''),
    isSecretHeader(name) ? resolveOrEmpty(setting, environment).replace(/^[A-Za-z-]+ +/, '') : '',
  ]);
}

function required(field: string, setting: string, environment: Environment): string {
  const variable = unsetVariable(setting, environment);
  if (variable === undefined) return resolveVariables(setting, environment).trim();
  throw setupProblem(`takes its ${field} from the environment variable ${variable}, which is not set`);
}

function unsetVariable(setting: string, environment: Environment): string | undefined {
  return variablesIn(setting).find(
    ({ name, fallback }) => fallback === undefined && environment[name] === undefined,
  )?.name;
}

function httpUrl(address: string, config: ModelConfig): URL {
  if (/^https?:\/\//i.test(address) && URL.canParse(address)) return new URL(address);
  // The address itself may hold a password, so only its variable is named.
  const variable = variablesIn(config.baseUrl)[0]?.name;
  const source = variable === undefined ? '' : `, from the environment variable ${variable},`;
  throw setupProblem(`has a baseUrl${source} that is not an http:// or https:// address`);
}

function setupProblem(what: string): ProblemError {
  return new ProblemError({ kind: 'setup', what });
}
