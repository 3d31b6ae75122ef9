// Real PostgreSQL servers for tests, each in a folder of its own. They need the programs, but neither root nor a service.
import { execFile, execFileSync, spawn, type ChildProcess } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { appendFile, chown, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { Client } from 'pg';
import { reservePort } from './ports.ts';

export interface PostgresOptions {
  /** Lines for postgresql.conf. */
  readonly config?: string;
  /** Where to make the server's folder. Default: the system's temporary folder. */
  readonly parent?: string;
  /** The address to listen on. Default 127.0.0.1. */
  readonly host?: string;
  /** Default: one that is free. */
  readonly port?: number;
  /** A command that runs the server's programs, such as `['ip', 'netns', 'exec', name]`. */
  readonly launcher?: readonly string[];
}

export interface TestPostgres {
  /** For `BELAY_STORE_URL`. More options can follow after `&`. It stays the same across restarts. */
  readonly url: string;
  readonly host: string;
  readonly port: number;
  /** The URL of an empty store on this server. */
  freshUrl(): string;
  /** Runs SQL as the superuser. */
  sql(text: string, values?: unknown[]): Promise<Record<string, unknown>[]>;
  /** Sends a signal to every process of the server. */
  signal(name: 'SIGSTOP' | 'SIGCONT'): void;
  /** Ends every process of the server with SIGKILL, and keeps its data. */
  kill(): Promise<void>;
  /** Kills the server if it runs, and starts it again. */
  restart(): Promise<void>;
  /** Starts a standby. Unless `synchronous` is false, this server's commits wait for it from then on. */
  startStandby(options?: PostgresOptions & { synchronous?: boolean }): Promise<TestPostgres>;
  /** Makes a standby the primary. */
  promote(): Promise<void>;
  /** Ends the server and removes its folder. */
  stop(): Promise<void>;
}

export const POSTGRES_USER = 'belay';
export const POSTGRES_PASSWORD = 'test-pa55word';

const DEBIAN = '/usr/lib/postgresql';
const START_TIMEOUT_MS = 60_000;
const NOBODY = 65_534;
const isRoot = process.getuid?.() === 0;
/** PostgreSQL and PgBouncer refuse to run as root. */
const UNPRIVILEGED = isRoot ? ['setpriv', `--reuid=${NOBODY}`, `--regid=${NOBODY}`, '--clear-groups'] : [];

const running = new Set<ChildProcess>();
process.once('exit', () => {
  for (const server of running) server.kill('SIGQUIT');
});

/** Looks in BELAY_TEST_POSTGRES_BIN, on PATH, and where Debian puts these programs. */
export function findProgram(name: string): string | undefined {
  const { BELAY_TEST_POSTGRES_BIN: chosen = '', PATH = '' } = process.env;
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).toSorted((a, b) => Number(b) - Number(a)) : [];
  const folders = [
    chosen,
    ...PATH.split(delimiter),
    ...versions.map((it) => join(DEBIAN, it, 'bin')),
    '/usr/sbin',
  ];
  const found = folders.filter(Boolean).find((folder) => existsSync(join(folder, name)));
  return found && realpathSync(join(found, name));
}

/** One of the programs that came with the server, and so of its version. */
export function postgresProgram(name: string): string {
  const server = findProgram('postgres');
  if (server === undefined) throw new Error('PostgreSQL is not installed: see CONTRIBUTING.md.');
  return join(dirname(server), name);
}

export async function serverFolder(parent = tmpdir()): Promise<string> {
  const folder = await mkdtemp(join(parent, 'belay-postgres-'));
  if (isRoot) await chown(folder, NOBODY, NOBODY);
  return folder;
}

/** Starts a server, and waits until its log matches `ready`. */
export function launch(command: readonly string[], ready: RegExp, launcher: readonly string[] = []) {
  const [program = '', ...args] = [...launcher, ...UNPRIVILEGED, ...command];
  const server = spawn(program, args, { cwd: tmpdir(), stdio: ['ignore', 'ignore', 'pipe'] });
  running.add(server);
  return new Promise<ChildProcess>((resolve, reject) => {
    const timer = setTimeout(() => server.kill('SIGKILL'), START_TIMEOUT_MS);
    let log = '';
    server.stderr.setEncoding('utf8').on('data', (text: string) => {
      log = (log + text).slice(-16_384);
      if (!ready.test(log)) return;
      clearTimeout(timer);
      resolve(server);
    });
    server.once('error', reject).once('close', () => {
      clearTimeout(timer);
      running.delete(server);
      reject(new Error(`${command[0]} did not start:\n${log}`));
    });
  });
}

/** Each of PostgreSQL's processes leads a group of its own. The parent is stopped first, so that it starts no more. */
function signalAll(server: ChildProcess, signal: NodeJS.Signals): void {
  if (!running.has(server)) return;
  server.kill('SIGSTOP');
  for (const line of execFileSync('ps', ['-A', '-o', 'pid=,ppid='], { encoding: 'utf8' }).split('\n')) {
    const [pid, parent] = line.trim().split(/\s+/).map(Number);
    if (pid && parent === server.pid) process.kill(pid, signal);
  }
  server.kill(signal);
}

export async function end(server: ChildProcess, signal: 'SIGKILL' | 'SIGQUIT'): Promise<void> {
  if (!running.has(server)) return;
  const closed = once(server, 'close');
  signalAll(server, signal === 'SIGKILL' ? signal : 'SIGCONT');
  server.kill(signal);
  await closed;
}

async function runProgram(name: string, args: readonly string[], { launcher = [] }: PostgresOptions) {
  const [program = '', ...rest] = [...launcher, ...UNPRIVILEGED, postgresProgram(name), ...args];
  await promisify(execFile)(program, rest, { cwd: tmpdir() });
}

/** Starts a real PostgreSQL that asks for a password and syncs its commits. */
export function startPostgres(options: PostgresOptions = {}): Promise<TestPostgres> {
  return start(options, async (data) => {
    const passwordFile = join(dirname(data), 'password');
    await writeFile(passwordFile, POSTGRES_PASSWORD, { mode: 0o644 });
    const settings = ['--encoding=UTF8', '--locale=C', '--auth=scram-sha-256', '--no-sync'];
    await runProgram(
      'initdb',
      ['-D', data, '-U', POSTGRES_USER, '--pwfile', passwordFile, ...settings],
      options,
    );
    const access = ['all', 'replication'].map((database) => `host ${database} all samenet scram-sha-256\n`);
    await appendFile(join(data, 'pg_hba.conf'), access.join(''));
  });
}

async function start(
  options: PostgresOptions,
  makeData: (data: string) => Promise<void>,
): Promise<TestPostgres> {
  const { host = '127.0.0.1', config = '', launcher } = options;
  const [folder, port] = await Promise.all([serverFolder(options.parent), options.port ?? reservePort()]);
  const data = join(folder, 'data');
  const command = [postgresProgram('postgres'), '-D', data, '-h', host, '-p', String(port), '-k', ''];
  const ready = /ready to accept (?:read.only )?connections/;
  let server: ChildProcess;
  try {
    await makeData(data);
    await appendFile(join(data, 'postgresql.conf'), `wal_keep_size = 512MB\n${config}\n`);
    server = await launch(command, ready, launcher);
  } catch (error) {
    await rm(folder, { recursive: true, force: true });
    throw error;
  }
  const url = `postgres://${POSTGRES_USER}:${POSTGRES_PASSWORD}@${host}:${port}/postgres?application_name=belay`;
  const postgres: TestPostgres = {
    url,
    host,
    port,
    freshUrl: () => withFreshSchema(url),
    async sql(text, values) {
      const client = new Client(`${url}_test`);
      await client.on('error', () => {}).connect();
      return (await client.query(text, values).finally(() => client.end())).rows;
    },
    signal: (name) => signalAll(server, name),
    kill: () => end(server, 'SIGKILL'),
    async restart() {
      await end(server, 'SIGKILL');
      server = await launch(command, ready, launcher);
    },
    startStandby: (standbyOptions = {}) => startStandby(postgres, standbyOptions),
    promote: () => runProgram('pg_ctl', ['promote', '--wait', '-D', data], options),
    async stop() {
      await end(server, 'SIGQUIT');
      await rm(folder, { recursive: true, force: true });
    },
  };
  return postgres;
}

async function startStandby(primary: TestPostgres, options: PostgresOptions & { synchronous?: boolean }) {
  const copying = [
    '--write-recovery-conf',
    '--checkpoint=fast',
    '--no-sync',
    '--no-manifest',
    '-d',
    primary.url,
  ];
  const standby = await start(options, (data) =>
    runProgram('pg_basebackup', ['-D', data, ...copying], options),
  );
  if (options.synchronous === false) return standby;
  await primary.sql(`ALTER SYSTEM SET synchronous_standby_names = '*'`);
  await primary.sql('SELECT pg_reload_conf()');
  await primary.sql(`SET statement_timeout = ${START_TIMEOUT_MS}; DO $$ BEGIN
    WHILE NOT EXISTS (SELECT FROM pg_stat_replication WHERE sync_state = 'sync') LOOP
      PERFORM pg_sleep(0.02), pg_stat_clear_snapshot();
    END LOOP; END $$`);
  return standby;
}

export function withFreshSchema(url: string): string {
  return `${url}&schema=test_${randomUUID().replaceAll('-', '')}`;
}

/** One URL that names several servers, of which Belay uses the primary. */
export function urlOfAll(first: TestPostgres, ...others: TestPostgres[]): string {
  const hosts = [first, ...others].map(({ host, port }) => `${host}:${port}`);
  return first.url.replace(`@${hosts[0]}/`, `@${hosts.join(',')}/`);
}
