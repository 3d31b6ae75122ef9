import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { findNatsServer } from '../../scripts/nats-server.mjs';
import { reservePort } from './ports.ts';

interface Place {
  /** The address to listen on. Default 127.0.0.1. */
  readonly host?: string;
  /** A command that runs the server, such as `['ip', 'netns', 'exec', name]`. */
  readonly launcher?: readonly string[];
}

export interface NatsOptions extends Place {
  /** Default true. */
  readonly jetstream?: boolean;
  /** The text of a nats-server configuration file. */
  readonly config?: string;
}

export interface TestNats {
  /** Stays the same across restarts. */
  readonly url: string;
  pid(): number | undefined;
  /** Ends the server with SIGKILL and keeps its storage. */
  kill(): Promise<void>;
  /** Kills the server if it runs, and starts it again, with another `config` if one is given. */
  restart(options?: { wipe?: boolean; config?: string }): Promise<void>;
  /** Ends the server and removes its folder. */
  stop(): Promise<void>;
}

const START_TIMEOUT_MS = 30_000;

const running = new Set<ChildProcess>();
process.once('exit', () => {
  for (const server of running) server.kill('SIGKILL');
});

async function end(server: ChildProcess): Promise<void> {
  if (!running.has(server)) return;
  const closed = once(server, 'close');
  server.kill('SIGKILL');
  await closed;
}

function launch([program = '', ...args]: readonly string[]): Promise<ChildProcess> {
  const server = spawn(program, args, { stdio: ['ignore', 'ignore', 'pipe'] });
  running.add(server);
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => server.kill('SIGKILL'), START_TIMEOUT_MS);
    let log = '';
    server.stderr.setEncoding('utf8').on('data', (text: string) => {
      log = (log + text).slice(-16_384);
      if (!log.includes('Server is ready')) return;
      clearTimeout(timer);
      resolve(server);
    });
    server.once('error', reject).once('close', () => {
      clearTimeout(timer);
      running.delete(server);
      reject(new Error(`nats-server did not start:\n${log}`));
    });
  });
}

/** Starts a real nats-server on a port of its own. */
export async function startNats(options: NatsOptions = {}): Promise<TestNats> {
  const { jetstream = true, config = '', host = '127.0.0.1', launcher = [] } = options;
  const program: string = await findNatsServer();
  const folder = await mkdtemp(join(tmpdir(), 'belay-nats-'));
  const storage = join(folder, 'storage');
  const configFile = join(folder, 'nats.conf');
  const configure = (text: string) => writeFile(configFile, `host: ${host}\n${text}\n`);
  await configure(config);
  const port = await reservePort();
  const args = ['-c', configFile, '-p', String(port), ...(jetstream ? ['-js', '-sd', storage] : [])];
  const command = [...launcher, program, ...args];
  let server = await launch(command).catch(async (error: unknown) => {
    await rm(folder, { recursive: true, force: true });
    throw error;
  });

  return {
    url: `nats://${host}:${port}`,
    pid: () => server.pid,
    kill: () => end(server),
    async restart({ wipe = false, config: changed } = {}) {
      await end(server);
      if (changed !== undefined) await configure(changed);
      if (wipe) await rm(storage, { recursive: true, force: true });
      server = await launch(command);
    },
    async stop() {
      await end(server);
      await rm(folder, { recursive: true, force: true });
    },
  };
}

/** Three servers, by name. They elect a leader some time after this returns. */
export async function startNatsCluster(
  shared = '',
  places: readonly Place[] = [],
): Promise<Record<string, TestNats>> {
  // JetStream wants every route named in advance.
  const ports = await Promise.all(Array.from({ length: 3 }, reservePort));
  const addresses = ports.map((port, index) => `${places[index]?.host ?? '127.0.0.1'}:${port}`);
  const routes = JSON.stringify(addresses.map((address) => `nats://${address}`));
  const nodes = addresses.map(async (address, index) => {
    const config = `server_name: n${index}\ncluster { name: test, listen: "${address}", routes: ${routes} }`;
    return [`n${index}`, await startNats({ ...places[index], config: shared + config })] as const;
  });
  return Object.fromEntries(await Promise.all(nodes));
}

export async function natsVersion(): Promise<string> {
  return execFileSync(await findNatsServer(), ['--version'], { encoding: 'utf8' }).replace(/^.*v|\s/g, '');
}
