// Which values count as secrets.
import { unescape } from 'node:querystring';
import { isSecretHeader, isSecretVariable, type Environment } from '@belay/contracts';

/** A URL's password, or its user name where that stands alone, as tokens do. */
export function secretsInUrl({ username, password }: URL): string[] {
  const secret = password || username;
  return secret === '' ? [] : [secret, unescape(secret)];
}

export function secretsInEnvironment(environment: Environment): string[] {
  return Object.entries(environment).flatMap(([name, value = '']) => {
    const whole = isSecretVariable(name) ? [value] : [];
    // Such as DATABASE_URL. A user name alone, as in postgres://postgres@host, is no secret there.
    const url = value.includes('@') && URL.canParse(value) ? new URL(value) : undefined;
    return url?.password ? [...whole, ...secretsInUrl(url)] : whole;
  });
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
  const isOneValue = inQuery && /=[^&]*$/.test(before.slice(before.indexOf('?')));
  const parts = query.split('&').map((pair) => pair.slice(pair.indexOf('=') + 1));
  // The server may echo a value as it came or as it decoded it.
  return (isOneValue ? [value, ...value.split(/[&#]/)] : parts).flatMap((part) => [
    part,
    unescape(part),
    unescape(part.replaceAll('+', ' ')),
  ]);
}
