// Turns a model entry and the environment into what a call needs.
import { unescape } from 'node:querystring';
import {
  resolveVariables,
  STAND_IN,
  variablesIn,
  type Environment,
  type ModelConfig,
} from '@belay/contracts';
import { ProblemError } from './problem.ts';

export interface Endpoint {
  readonly origin: string;
  /** With no slash at its end. */
  readonly basePath: string;
  readonly host: string;
  /** With its `?`, or empty. */
  readonly query: string;
  readonly authorization: string | null;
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
  if (required(config, 'model', environment) === '') {
    const variable = variablesIn(config.model)[0]?.name;
    const setting = variable === undefined ? 'its `model`' : `the environment variable ${variable}`;
    throw setupProblem(`names no model: set ${setting}, or give the entry a standIn`);
  }
  const url = httpUrl(required(config, 'baseUrl', environment), config);
  const apiKey = required(config, 'apiKey', environment);
  if (/[^\x20-\x7E]/.test(apiKey)) {
    throw setupProblem('has an apiKey with a character that an HTTP header cannot carry');
  }

  const login = [unescape(url.username), unescape(url.password)];
  const basic = login.some(Boolean) ? Buffer.from(login.join(':')).toString('base64') : '';
  const queryKeys = [...url.searchParams].filter(([name]) =>
    /key|token|secret|sig|pass|auth|code/i.test(name),
  );
  const secrets = [apiKey, basic, ...login, ...queryKeys.map(([, value]) => value)].filter(Boolean);
  const query = [...url.searchParams].map((pair) => pair.map(encodeURIComponent).join('=')).join('&');
  return {
    origin: url.origin,
    basePath: url.pathname.replace(/\/$/, ''),
    host: url.host,
    query: query && `?${query}`,
    authorization: apiKey ? `Bearer ${apiKey}` : basic ? `Basic ${basic}` : null,
    secrets: [...new Set(secrets.flatMap(spellingsOf))],
  };
}

function spellingsOf(secret: string): string[] {
  const inJson = JSON.stringify(secret).slice(1, -1);
  return [secret, encodeURIComponent(secret), inJson, inJson.replaceAll('/', '\\/')];
}

function required(
  config: ModelConfig,
  field: 'model' | 'baseUrl' | 'apiKey',
  environment: Environment,
): string {
  const setting = config[field] ?? '';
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
