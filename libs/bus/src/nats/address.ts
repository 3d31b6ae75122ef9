import { UserError } from '@belay/contracts';

export interface Credentials {
  readonly user?: string;
  readonly pass?: string;
  readonly token?: string;
}

export interface Address {
  /** Each as `host:port`, so safe to show. */
  readonly servers: readonly string[];
  readonly tls: boolean;
  readonly credentials: Credentials;
}

const DEFAULT_PORT = '4222';

function credentialsOf({ username, password }: URL): Credentials {
  if (password !== '') return { user: decodeURIComponent(username), pass: decodeURIComponent(password) };
  return username === '' ? {} : { token: decodeURIComponent(username) };
}

function parseServer(text: string, schemeOptional: boolean): Address | undefined {
  try {
    const url = new URL(schemeOptional && !text.includes('://') ? `nats://${text}` : text);
    const known = url.protocol === 'nats:' || url.protocol === 'tls:';
    const rest = url.pathname.replace(/^\/$/, '') + url.search + url.hash;
    if (!known || !/^([\w.-]+|\[.+\])$/.test(url.hostname) || rest !== '') return undefined;
    const servers = [`${url.hostname}:${url.port || DEFAULT_PORT}`];
    return { servers, tls: url.protocol === 'tls:', credentials: credentialsOf(url) };
  } catch {
    return undefined;
  }
}

/** Errors never quote the URL: in a malformed one, any part may be a password. */
export function parseAddress(url: string): Address {
  // Next to credentials, a piece without a scheme may be the rest of a password with a comma in it.
  const parts = url.split(',').map((text) => parseServer(text.trim(), !url.includes('@')));
  if (!parts.every((part) => part !== undefined)) {
    throw new UserError(
      'The NATS URL is malformed: write nats://host:4222, nats://user:password@host, nats://token@host or ' +
        'tls://host, with commas between servers and special characters in credentials percent-encoded.',
    );
  }
  const given = parts.map((part) => part.credentials).filter((found) => Object.keys(found).length > 0);
  if (new Set(given.map((found) => JSON.stringify(found))).size > 1) {
    throw new UserError('The servers in the NATS URL have different credentials, but must share one set.');
  }
  return {
    servers: parts.flatMap((part) => part.servers),
    tls: parts.some((part) => part.tls),
    credentials: given[0] ?? {},
  };
}
