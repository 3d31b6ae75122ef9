// Which values count as secrets.
import { unescape } from 'node:querystring';
import { isSecretHeader, isSecretVariable, type Environment } from '@belay/contracts';

const WORD = /^[a-z]{1,12}$/;
/** What images and tutorials set, and so what is no secret from anyone. */
const STOCK_PASSWORD = /^(?:postgres|mariadb|mongodb|rabbitmq|password|secret|example|default|development)$/;
/** Besides those of secret headers. A variable under one of these is a credential, though a literal need not be. */
const CREDENTIAL_NAME =
  /(?:^|[_-])(?:sig|sign|hmac|hash|pass|passwd|pwd?|sid|ticket|bearer|app_?id)$|^code$|session/i;
const UUID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i;

/** A URL's password, or its user name where that stands alone, as tokens do. */
export function secretsInUrl({ username, password }: URL): string[] {
  const secret = password || username;
  return secret === '' ? [] : [secret, unescape(secret)];
}

/**
 * A password that is an everyday word, such as `postgres`, turns up in ordinary results. It is looked for only
 * between the `:` and `@` of a URL, where it does give the password away.
 */
function inPlace(password: string): string[] {
  return [`:${password}@`];
}

/** As it is sent. A proxy's error page may quote the request's headers. */
function proxyLogin(name: string, value: string): string[] {
  const login = /^https?_proxy$/i.test(name) ? /^(?:\w+:\/\/)?(.+:.+)@/.exec(value.trim())?.[1] : undefined;
  return login === undefined ? [] : [Buffer.from(unescape(login)).toString('base64')];
}

export function secretsInEnvironment(environment: Environment): string[] {
  return Object.entries(environment).flatMap(([name, value = '']) => {
    const named = STOCK_PASSWORD.test(value) ? inPlace(value) : [value];
    const whole = isSecretVariable(name) ? named : proxyLogin(name, value);
    // Such as DATABASE_URL. A user name alone, as in postgres://postgres@host, is no secret there.
    const url = value.includes('@') && URL.canParse(value) ? new URL(value) : undefined;
    if (!url?.password) return whole;
    return [...whole, ...(WORD.test(url.password) ? inPlace(url.password) : secretsInUrl(url))];
  });
}

/** Whether a variable's value is a credential, given the header or query parameter that it fills. */
export function isCredential(name: string, value: string): boolean {
  return isSecretHeader(name) || CREDENTIAL_NAME.test(name) || looksGenerated(value.trim());
}

/** Catches a credential that no name gives away. A UUID more often names a tenant. */
function looksGenerated(value: string): boolean {
  return /^[\w+/=.%~-]{32,}$/.test(value) && /\d/.test(value) && /[a-z]/i.test(value) && !UUID.test(value);
}

/** The credentials in an authorization-like header, however its value came about. */
export function secretsInHeader(name: string, value: string): string[] {
  if (!isSecretHeader(name)) return [];
  if (name === 'cookie') return value.split(';').map((pair) => pair.slice(pair.indexOf('=') + 1));
  const [, scheme = '', credentials = value] = /^([A-Za-z-]+) +(\S.*)$/.exec(value) ?? [];
  if (scheme.toLowerCase() !== 'basic') return [credentials];
  const [user = '', ...password] = Buffer.from(credentials, 'base64').toString().split(':');
  return [credentials, password.join(':') || user];
}

/** What is secret in a variable's value, given the part of the URL that comes before it. */
export function secretsInUrlVariable(before: string, value: string): string[] {
  const inQuery = before.includes('?');
  if (!inQuery && !value.includes('?')) return [];
  const query = inQuery ? value : value.slice(value.indexOf('?') + 1);
  // The parameter whose value the variable begins or goes on with, if any.
  const open = inQuery ? /[?&]([^?&=]*)=[^&]*$/.exec(before)?.[1] : undefined;
  const pairs = query.split('&').map((pair) => ({
    name: pair.slice(0, Math.max(pair.indexOf('='), 0)),
    text: pair.slice(pair.indexOf('=') + 1),
  }));
  // A parameter without a name can only be a token.
  const secrets = pairs
    .filter(({ name, text }) => isCredential(name || (open ?? 'token'), text))
    .map(({ text }) => text);
  if (open !== undefined && isCredential(open, value)) secrets.push(value, ...value.split(/[&#]/));
  // The server may echo a value as it came or as it decoded it.
  return secrets.flatMap((part) => [part, unescape(part), unescape(part.replaceAll('+', ' '))]);
}
