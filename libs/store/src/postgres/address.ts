import { UserError } from '@belay/contracts';
import { z } from 'zod';

export interface Host {
  /** A name, an address, or the folder of a Unix socket. */
  readonly host: string;
  readonly port: number;
}

/** A connection URL, checked. No complaint about it quotes a value, since a mistyped URL can put the password anywhere. */
export interface Address {
  /** For messages. It holds no credentials. */
  readonly name: string;
  /** Whichever of these is the primary. */
  readonly hosts: readonly Host[];
  readonly user: string | undefined;
  readonly password: string | undefined;
  readonly database: string | undefined;
  readonly options: z.output<typeof options>;
}

/** An @ after an option does not end a password: what follows it would be taken for the host, and be sent the rest. */
const SHAPE =
  /^postgres(?:ql)?:\/\/(?![^@]*\?\w+=[^@]*@)(?:([^:@/?]*)(?::([^@]*))?@)?([^/?@]*)(?:\/([^?@]*))?(?:\?([^@]*))?$/i;
const HOST = /^(?:\[([\d.:a-f]+)\]|([\w.%-]*))(?::(\d{1,5}))?$/i;
const DEFAULT_PORT = 5432;

const file = z.string().min(1, 'must name a file').optional();
const options = z.strictObject({
  schema: z
    .string()
    .regex(/^(?!pg_)[_a-z][\d_a-z]{0,62}$/, 'must be up to 63 lower-case letters, digits or underscores')
    .default('belay'),
  deadline: z
    .string()
    .regex(/^[1-9]\d{2,7}$/, 'must be a number of milliseconds from 100')
    .transform(Number)
    .default(10_000),
  sslmode: z
    .enum(
      ['disable', 'prefer', 'require', 'verify-ca', 'verify-full'],
      'must be disable, prefer, require, verify-ca or verify-full',
    )
    .default('prefer'),
  channel_binding: z.enum(['disable', 'prefer', 'require'], 'must be disable, prefer or require').optional(),
  sslrootcert: file,
  sslcert: file,
  sslkey: file,
  host: z.string().startsWith('/', 'must be the folder of a Unix socket').optional(),
  application_name: z.string().default('belay'),
  target_session_attrs: z
    .enum(['read-write', 'primary'], 'must be read-write or primary, since a standby may be behind')
    .optional(),
});

export function isPostgresUrl(url: string): boolean {
  return /^\s*postgres(?:ql)?:/i.test(url);
}

export function parseAddress(url: string): Address {
  const [, user, password, hostList, database, query = ''] = SHAPE.exec(url.trim()) ?? [];
  if (hostList === undefined) throw misshapen();
  const given = parseOptions(query);
  const hosts = hostList.split(',').map((text) => parseHost(text, given.host));
  return {
    name: `PostgreSQL at ${hosts.map(nameOf).join(',')}`,
    hosts,
    user: decoded(user),
    password: decoded(password),
    database: decoded(database),
    options: given,
  };
}

export function nameOf({ host, port }: Host): string {
  return `${host.includes(':') ? `[${host}]` : host}:${port}`;
}

function parseHost(text: string, socketFolder: string | undefined): Host {
  const match = HOST.exec(text);
  const port = Number(match?.[3] ?? DEFAULT_PORT);
  if (match === null || port < 1 || port > 65_535) throw misshapen();
  return { host: socketFolder ?? match[1] ?? decoded(match[2]) ?? 'localhost', port };
}

function parseOptions(query: string): Address['options'] {
  // Whoever asks for TLS through the environment, as they would of psql, must not get less.
  const { PGSSLMODE: sslmode, PGSSLROOTCERT: sslrootcert } = process.env;
  const parsed = options.safeParse({
    sslmode: sslmode || undefined,
    sslrootcert: sslrootcert || undefined,
    ...Object.fromEntries(new URLSearchParams(query)),
  });
  // The client binds the channel where it can, but cannot insist. A verified certificate keeps out the same impostor.
  if (parsed.data?.channel_binding === 'require') return { ...parsed.data, sslmode: 'verify-full' };
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  if (issue?.path[0] !== undefined) throw invalid(`${String(issue.path[0])} ${issue.message}`);
  throw invalid(`it has an option other than ${Object.keys(options.shape).join(', ')}`);
}

function decoded(text: string | undefined): string | undefined {
  try {
    return text ? decodeURIComponent(text) : undefined;
  } catch {
    throw invalid('write a % in the user, password or database as %25');
  }
}

function misshapen(): UserError {
  return invalid('expected postgres://user:password@host:port/database, with the password percent-encoded');
}

export function invalid(reason: string): UserError {
  return new UserError(`The PostgreSQL URL is not valid: ${reason}.`);
}
