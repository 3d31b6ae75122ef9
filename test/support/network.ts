// A company's network on loopback: a proxy that alone knows the name HOST, and TLS under a private authority.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { connect, type AddressInfo, type Server, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline, type Duplex } from 'node:stream';
import { createServer as createTlsServer } from 'node:tls';

export const HOST = 'inside.belay.test';

function issueCertificates(dir: string) {
  const issue = (name: string, subject: string, ...more: string[]) => {
    const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', `${name}.key`];
    const args = ['req', '-x509', ...key, '-subj', `/CN=${subject}`, '-out', `${name}.pem`, ...more];
    execFileSync('openssl', args, { cwd: dir, stdio: 'pipe' });
  };
  issue('ca', 'Test authority');
  const names = `subjectAltName=DNS:${HOST},IP:127.0.0.1`;
  issue('server', HOST, '-CA', 'ca.pem', '-CAkey', 'ca.key', '-addext', names);
  return { key: readFileSync(join(dir, 'server.key')), cert: readFileSync(join(dir, 'server.pem')) };
}

/** `login` is the `user:password` that the proxy asks for, if any. */
export async function startNetwork(login?: string) {
  const dir = mkdtempSync(join(tmpdir(), 'belay-network-'));
  const identity = issueCertificates(dir);
  const servers: Server[] = [];
  const sockets = new Set<Socket>();
  /** What the proxy passed on, such as `CONNECT inside.belay.test:443`. */
  const seen: string[] = [];

  async function listen(server: Server): Promise<number> {
    servers.push(server.on('connection', (socket) => sockets.add(socket)));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    return (server.address() as AddressInfo).port;
  }
  const splice = (socket: Duplex, port: string) =>
    pipeline(socket, connect(Number(port), '127.0.0.1'), socket, () => {});
  function refusal({ hostname }: URL, { 'proxy-authorization': given }: Record<string, unknown>) {
    if (login !== undefined && given !== `Basic ${btoa(login)}`) return 407;
    return hostname === HOST ? undefined : 502;
  }

  const proxy = createServer((incoming, response) => {
    const { method, headers } = incoming;
    const url = new URL(incoming.url!);
    const status = refusal(url, headers);
    if (status) return void response.writeHead(status).end();
    seen.push(`${method} ${url.href}`);
    const onward = request(`http://127.0.0.1:${url.port}${url.pathname}${url.search}`, { method, headers });
    onward.on('response', (reply) => reply.pipe(response.writeHead(reply.statusCode!, reply.headers)));
    incoming.pipe(onward.on('error', () => response.destroy()));
  }).on('connect', (incoming, socket) => {
    const url = new URL(`tunnel://${incoming.url}`);
    const status = refusal(url, incoming.headers);
    if (status) return void socket.on('error', () => {}).end(`HTTP/1.1 ${status} No\r\n\r\n`);
    seen.push(`CONNECT ${incoming.url}`);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    splice(socket, url.port);
  });

  return {
    proxy: `http://127.0.0.1:${await listen(proxy)}`,
    authority: join(dir, 'ca.pem'),
    seen,
    /** The address of a loopback server, under the name that only the proxy knows. */
    hidden: (url: string) => url.replace('127.0.0.1', HOST),
    /** Puts TLS in front of a loopback server, and gives its new address. */
    async secured(url: string): Promise<string> {
      const { origin, port } = new URL(url);
      const front = await listen(createTlsServer(identity, (socket) => splice(socket, port)));
      return url.replace(origin, `https://127.0.0.1:${front}`);
    },
    async close() {
      for (const socket of sockets) socket.destroy();
      await Promise.all(servers.map((server) => new Promise((resolve) => server.close(resolve))));
      rmSync(dir, { recursive: true });
    },
  };
}
