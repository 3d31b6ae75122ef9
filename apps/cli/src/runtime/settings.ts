import { resolve } from 'node:path';
import { natsFilesIn, type NatsFiles, type Retention } from '@belay/bus';
import { duration, LEDGER_ROLES, UserError, type Environment, type LedgerRole } from '@belay/contracts';
import { z } from 'zod';
import { oidcSettingsOf, oidcVariables, publicUrl, type OidcSettings } from './oidc-settings.ts';

export const SERVICES = ['ledger', 'planner', 'guard', 'tool-executor', 'gateway'] as const;
export type ServiceName = (typeof SERVICES)[number];

export const DEFAULT_PORT = 7400;

const LOG_LEVELS = ['debug', 'info', 'warn', 'error', 'silent'] as const;

export interface Settings {
  readonly definitionsDir: string;
  readonly dataDir: string;
  readonly host: string;
  readonly port: number | undefined;
  readonly mcpHosts: readonly string[];
  readonly mcpWaitMs: number | undefined;
  readonly requestsPerSecond: number | undefined;
  readonly sessionRequestsPerSecond: number | undefined;
  readonly corsOrigins: readonly string[];
  readonly adminKey: string | undefined;
  /** An origin, with no slash at its end. */
  readonly publicUrl: string | undefined;
  readonly oidc: OidcSettings | undefined;
  readonly signingKeyFile: string;
  readonly namingKeyFile: string | undefined;
  readonly lostNamingKey: string | undefined;
  readonly sealEveryMs: number;
  readonly natsUrl: string | undefined;
  readonly natsFiles: NatsFiles;
  readonly replicas: number | undefined;
  readonly retention: Retention;
  readonly resendMs: number;
  readonly storeUrl: string | undefined;
  readonly ledgerRoles: readonly LedgerRole[];
  readonly pools: readonly string[] | 'all';
  readonly unsandboxed: readonly string[];
  readonly workspaceRetentionMs: number;
  readonly concurrency: number;
  readonly mostActiveRuns: number;
  readonly mostQueuedRuns: number | undefined;
  readonly ackWaitMs: number;
  readonly drainMs: number | undefined;
  readonly url: string | undefined;
  readonly key: string | undefined;
  readonly logLevel: (typeof LOG_LEVELS)[number] | undefined;
}

function wholeNumber(least: number, most: number): z.ZodType<number, string> {
  const error = `expected a whole number from ${least} to ${most}`;
  return z
    .string()
    .regex(/^\d+$/, error)
    .transform(Number)
    .pipe(z.number().min(least, error).max(most, error));
}

const key = z.string().regex(/^[\x21-\x7e]+$/, 'expected printable ASCII with no spaces');

function names(kind: string, pattern: RegExp): z.ZodType<string[], string> {
  return z
    .string()
    .transform((text) => text.split(',').map((name) => name.trim()))
    .pipe(z.array(z.string().regex(pattern, `expected ${kind} names with commas between them`)));
}

const hostNames = z
  .string()
  .transform((text) => text.split(',').map((name) => name.trim().toLowerCase()))
  .pipe(
    z.array(
      z
        .string()
        .regex(/^([\w.-]+|\[[\da-f:]+\])$/, 'expected host names without ports, with commas between them'),
    ),
  );

/** As a browser writes them in `Origin`. */
const origins = z
  .string()
  .transform((text) => text.split(',').map((origin) => origin.trim().toLowerCase().replace(/\/$/, '')))
  .pipe(
    z.array(
      z
        .string()
        .refine(
          (origin) => !origin.includes('*') && URL.canParse(origin) && new URL(origin).origin === origin,
          'expected origins such as https://shop.example, with commas between them',
        ),
    ),
  );

const ledgerRoles = z
  .string()
  .transform((text) => text.split(',').map((name) => name.trim()))
  .pipe(
    z.array(z.enum(LEDGER_ROLES, `expected some of ${LEDGER_ROLES.join(', ')}, with commas between them`)),
  );

const retention = duration.pipe(z.number().min(1000, 'expected at least 1s'));

export const variables = z.object({
  BELAY_DEFINITIONS: z.string().default('definitions'),
  BELAY_DATA: z.string().default('.belay'),
  BELAY_HOST: z.string().default('127.0.0.1'),
  BELAY_PORT: wholeNumber(0, 65_535).optional(),
  BELAY_MCP_HOSTS: hostNames.default([]),
  BELAY_MCP_WAIT: duration.optional(),
  BELAY_RATE_LIMIT: wholeNumber(1, 1_000_000_000).optional(),
  BELAY_SESSION_RATE_LIMIT: wholeNumber(1, 1_000_000_000).optional(),
  BELAY_CORS_ORIGINS: origins.default([]),
  BELAY_ADMIN_KEY: key.optional(),
  BELAY_PUBLIC_URL: publicUrl.optional(),
  ...oidcVariables.shape,
  BELAY_SIGNING_KEY_FILE: z.string().optional(),
  BELAY_NAMING_KEY_FILE: z.string().optional(),
  BELAY_LOST_NAMING_KEY: z.string().optional(),
  BELAY_SEAL_EVERY: duration.pipe(z.number().min(100, 'expected at least 100ms')).default(5000),
  BELAY_NATS_URL: z.string().optional(),
  BELAY_NATS_REPLICAS: wholeNumber(1, 5).optional(),
  BELAY_OUTCOMES_RETENTION: retention.optional(),
  BELAY_OUTCOMES_RESEND: duration.default(3_600_000),
  BELAY_EVENTS_RETENTION: retention.optional(),
  BELAY_EVENTS_LIMIT: wholeNumber(1, 1_000_000_000_000).optional(),
  BELAY_STORE_URL: z.string().optional(),
  BELAY_LEDGER_ROLES: ledgerRoles.default([...LEDGER_ROLES]),
  BELAY_POOLS: names('pool', /^[\w-]+$/).optional(),
  BELAY_UNSANDBOXED: names('tool', /^[\w.-]+$/).default([]),
  BELAY_WORKSPACE_RETENTION: retention.default(7 * 86_400_000),
  BELAY_CONCURRENCY: wholeNumber(1, 100_000).default(256),
  BELAY_MAX_ACTIVE_RUNS: wholeNumber(1, 1_000_000).default(20_000),
  BELAY_MAX_QUEUED_RUNS: wholeNumber(1, 1_000_000).optional(),
  BELAY_ACK_WAIT: duration.pipe(z.number().min(100, 'expected at least 100ms')).default(30_000),
  BELAY_DRAIN: duration.optional(),
  BELAY_URL: z
    .url({ protocol: /^https?$/, error: 'expected a URL such as http://127.0.0.1:7400' })
    .optional(),
  BELAY_KEY: key.optional(),
  BELAY_LOG_LEVEL: z.enum(LOG_LEVELS, `expected one of ${LOG_LEVELS.join(', ')}`).optional(),
});

/** An empty variable counts as unset. */
export function readSettings(environment: Environment): Settings {
  const parsed = variables.safeParse(
    Object.fromEntries(Object.entries(environment).filter(([, value]) => value)),
  );
  if (!parsed.success) {
    const [issue] = parsed.error.issues;
    throw new UserError(`${String(issue?.path[0])} is not valid: ${issue?.message}.`);
  }
  const set = parsed.data;
  return {
    definitionsDir: resolve(set.BELAY_DEFINITIONS),
    dataDir: resolve(set.BELAY_DATA),
    host: set.BELAY_HOST,
    port: set.BELAY_PORT,
    mcpHosts: set.BELAY_MCP_HOSTS,
    mcpWaitMs: set.BELAY_MCP_WAIT,
    requestsPerSecond: set.BELAY_RATE_LIMIT,
    sessionRequestsPerSecond: set.BELAY_SESSION_RATE_LIMIT,
    corsOrigins: set.BELAY_CORS_ORIGINS,
    adminKey: set.BELAY_ADMIN_KEY,
    publicUrl: set.BELAY_PUBLIC_URL,
    oidc: oidcSettingsOf(set),
    signingKeyFile: resolve(set.BELAY_SIGNING_KEY_FILE ?? resolve(set.BELAY_DATA, 'signing.key')),
    namingKeyFile: set.BELAY_NAMING_KEY_FILE && resolve(set.BELAY_NAMING_KEY_FILE),
    lostNamingKey: set.BELAY_LOST_NAMING_KEY,
    sealEveryMs: set.BELAY_SEAL_EVERY,
    natsUrl: set.BELAY_NATS_URL,
    natsFiles: natsFilesIn(environment),
    replicas: set.BELAY_NATS_REPLICAS,
    retention: {
      outcomesMs: set.BELAY_OUTCOMES_RETENTION,
      eventsMs: set.BELAY_EVENTS_RETENTION,
      mostEvents: set.BELAY_EVENTS_LIMIT,
    },
    resendMs: set.BELAY_OUTCOMES_RESEND,
    storeUrl: set.BELAY_STORE_URL,
    ledgerRoles: LEDGER_ROLES.filter((role) => set.BELAY_LEDGER_ROLES.includes(role)),
    pools: set.BELAY_POOLS ?? 'all',
    unsandboxed: set.BELAY_UNSANDBOXED,
    workspaceRetentionMs: set.BELAY_WORKSPACE_RETENTION,
    concurrency: set.BELAY_CONCURRENCY,
    mostActiveRuns: set.BELAY_MAX_ACTIVE_RUNS,
    mostQueuedRuns: set.BELAY_MAX_QUEUED_RUNS,
    ackWaitMs: set.BELAY_ACK_WAIT,
    drainMs: set.BELAY_DRAIN,
    url: set.BELAY_URL,
    key: set.BELAY_KEY,
    logLevel: set.BELAY_LOG_LEVEL,
  };
}
