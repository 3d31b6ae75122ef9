import { UserError } from '@belay/contracts';

/** A connection string, checked. The client's own complaints quote it whole, password and all. */
export interface Address {
  /** For messages. It holds no credentials. */
  readonly name: string;
  readonly tls: boolean;
  /** Put before every stream's name, so that several stores can share a server. */
  readonly streamPrefix: string;
  readonly deadlineMs: number;
  readonly options: Readonly<Record<string, string>>;
  /** What to give the client. */
  readonly connectionString: string;
}

interface Rule {
  readonly pattern: RegExp;
  readonly expected: string;
}

const SHAPE =
  /^(?:kurrentdb|kurrent|kdb|esdb)(\+discover)?:\/\/(?:([^:@]+):([^@]+)@)?([^/?@]+)\/?(?:\?([^@]*))?$/;
const HOST = /^[\w.-]+(?::(\d{1,5}))?$/;
const DEFAULT_DEADLINE_MS = 10_000;

const FLAG: Rule = { pattern: /^(?:true|false)$/, expected: 'true or false' };
const COUNT: Rule = { pattern: /^[1-9]\d{0,8}$/, expected: 'a whole number from 1' };
const INTERVAL: Rule = { pattern: /^(?:-1|\d{1,9})$/, expected: 'a number of milliseconds, or -1' };
const TEXT: Rule = { pattern: /^[^?#]+$/, expected: 'some text without ? or #' };

const OPTIONS: Readonly<Record<string, Rule>> = {
  tls: FLAG,
  tlsVerifyCert: FLAG,
  tlsCAFile: TEXT,
  userCertFile: TEXT,
  userKeyFile: TEXT,
  connectionName: TEXT,
  defaultDeadline: COUNT,
  maxDiscoverAttempts: COUNT,
  discoveryInterval: COUNT,
  gossipTimeout: COUNT,
  keepAliveInterval: INTERVAL,
  keepAliveTimeout: INTERVAL,
  nodePreference: { pattern: /^leader$/, expected: 'leader, since a follower may be behind' },
  throwOnAppendFailure: { pattern: /^true$/, expected: 'true' },
  streamPrefix: {
    pattern: /^[\w.-]{1,64}$/,
    expected: 'up to 64 letters, digits, dots, hyphens or underscores',
  },
};

export function parseAddress(url: string): Address {
  const [, discover = '', user, password, hosts, query = ''] = SHAPE.exec(url.trim()) ?? [];
  if (hosts === undefined || !hosts.split(',').every(isHost)) {
    throw invalid(
      'expected kurrentdb://[user:password@]host:port[?tls=false], with the password percent-encoded',
    );
  }
  const credentials = user && password ? `${reencoded(user)}:${reencoded(password)}@` : '';
  const { streamPrefix = '', ...options } = parseOptions(query);
  const pairs = Object.entries(options).map(([key, value]) => `${key}=${value}`);
  const search = pairs.length > 0 ? `?${pairs.join('&')}` : '';
  return {
    name: `KurrentDB at ${hosts}`,
    tls: options['tls'] !== 'false',
    streamPrefix,
    deadlineMs: Number(options['defaultDeadline'] ?? DEFAULT_DEADLINE_MS),
    options,
    connectionString: `kurrentdb${discover}://${credentials}${hosts}${search}`,
  };
}

function isHost(text: string): boolean {
  const match = HOST.exec(text);
  const port = Number(match?.[1] ?? 1);
  return match !== null && port >= 1 && port <= 65_535;
}

function reencoded(text: string): string {
  try {
    return encodeURIComponent(decodeURIComponent(text));
  } catch {
    throw invalid('write a % in the user or password as %25');
  }
}

function parseOptions(query: string): Record<string, string> {
  const options: Record<string, string> = {};
  for (const pair of query.split('&').filter(Boolean)) {
    const [, given = '', value = ''] = /^([^=]*)=?(.*)$/s.exec(pair) ?? [];
    const known = Object.entries(OPTIONS).find(([name]) => name.toLowerCase() === given.toLowerCase());
    if (known === undefined) throw invalid(`there is no option named ${JSON.stringify(given)}`);
    const [name, { pattern, expected }] = known;
    if (!pattern.test(value)) throw invalid(`${name} must be ${expected}`);
    options[name] = value;
  }
  return options;
}

export function invalid(reason: string): UserError {
  return new UserError(`The KurrentDB URL is not valid: ${reason}.`);
}
