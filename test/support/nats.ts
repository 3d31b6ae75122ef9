import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { findNatsServer } from '../../scripts/nats-server.mjs';

export interface NatsOptions {
  /** Default true. */
  readonly jetstream?: boolean;
  /** The text of a nats-server configuration file. */
  readonly config?: string;
}

export interface TestNats {
  /** Stays the same across restarts. */
  readonly url: string;
  /** Ends the server with SIGKILL and keeps its storage. */
  kill(): Promise<void>;
  /** Kills the server if it runs, and starts it again. */
  restart(options?: { wipe?: boolean }): Promise<void>;
  /** Ends the server and removes its folder. */
  stop(): Promise<void>;
}

const START_TIMEOUT_MS = 30_000;
const REBIND_ATTEMPTS = 50;
const ANY_PORT = -1;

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

function launch(program: string, args: string[]): Promise<{ server: ChildProcess; port: number }> {
  const server = spawn(program, args, { stdio: ['ignore', 'ignore', 'pipe'] });
  running.add(server);
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => server.kill('SIGKILL'), START_TIMEOUT_MS);
    let log = '';
    server.stderr.setEncoding('utf8').on('data', (text: string) => {
      log = (log + text).slice(-16_384);
      const port = /client connections on 127\.0\.0\.1:(\d+)/.exec(log)?.[1];
      if (!port || !log.includes('Server is ready')) return;
      clearTimeout(timer);
      resolve({ server, port: Number(port) });
    });
    server.once('error', reject).once('close', () => {
      clearTimeout(timer);
      running.delete(server);
      reject(new Error(`nats-server did not start:\n${log}`));
    });
  });
}

/** Starts a real nats-server on a loopback port. The server picks the port, so nobody can take it first. */
export async function startNats({ jetstream = true, config = '' }: NatsOptions = {}): Promise<TestNats> {
  const program: string = await findNatsServer();
  const folder = await mkdtemp(join(tmpdir(), 'belay-nats-'));
  const storage = join(folder, 'storage');
  const configFile = join(folder, 'nats.conf');
  await writeFile(configFile, `host: 127.0.0.1\n${config}\n`);
  const args = ['-c', configFile, ...(jetstream ? ['-js', '-sd', storage] : [])];
  const first = await launch(program, [...args, '-p', String(ANY_PORT)]).catch(async (error: unknown) => {
    await rm(folder, { recursive: true, force: true });
    throw error;
  });
  let { server } = first;

  return {
    url: `nats://127.0.0.1:${first.port}`,
    kill: () => end(server),
    async restart({ wipe = false } = {}) {
      await end(server);
      if (wipe) await rm(storage, { recursive: true, force: true });
      // While the server was down, the system may have lent its port to an outgoing connection.
      for (let attempt = 1; ; attempt += 1) {
        try {
          ({ server } = await launch(program, [...args, '-p', String(first.port)]));
          return;
        } catch (error) {
          if (attempt === REBIND_ATTEMPTS || !String(error).includes('already in use')) throw error;
          await sleep(200);
        }
      }
    },
    async stop() {
      await end(server);
      await rm(folder, { recursive: true, force: true });
    },
  };
}

async function freePorts(count: number): Promise<number[]> {
  const holders = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(holders.map((holder) => once(holder, 'listening')));
  const ports = holders.map((holder) => (holder.address() as AddressInfo).port);
  await Promise.all(holders.map((holder) => once(holder.close(), 'close')));
  return ports;
}

/** Three servers, by name. They elect a leader some time after this returns. */
export async function startNatsCluster(): Promise<Record<string, TestNats>> {
  // JetStream wants every route named in advance, so these ports cannot be left to the servers.
  const addresses = (await freePorts(3)).map((port) => `127.0.0.1:${port}`);
  const routes = JSON.stringify(addresses.map((address) => `nats://${address}`));
  const nodes = addresses.map(async (address, index) => {
    const config = `server_name: n${index}\ncluster { name: test, listen: "${address}", routes: ${routes} }`;
    return [`n${index}`, await startNats({ config })] as const;
  });
  return Object.fromEntries(await Promise.all(nodes));
}
