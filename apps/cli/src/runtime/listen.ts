import { once } from 'node:events';
import { createServer, isIPv6 } from 'node:net';
import { codeOf, messageOf, UserError } from '@belay/contracts';
import type { NestFastifyApplication } from '@nestjs/platform-fastify';

const REASONS: Readonly<Record<string, string>> = {
  EADDRINUSE: 'the port is already in use; stop what holds it or set BELAY_PORT',
  EACCES: 'this user may not open that port; set BELAY_PORT',
  EADDRNOTAVAIL: 'this machine has no such address; set BELAY_HOST',
  ENOTFOUND: 'that host name is unknown; set BELAY_HOST',
};

function cannotListen(host: string, port: number, error: unknown): UserError {
  const reason = REASONS[codeOf(error)] ?? messageOf(error);
  return new UserError(`Cannot listen on port ${port} of ${host}: ${reason}.`);
}

/** Fails a second server before it has touched the projections or the NATS streams that it shares with the first. */
export async function requireFreePort(host: string, port: number): Promise<void> {
  const probe = createServer((socket) => socket.destroy()).listen(port, host);
  await once(probe, 'listening').catch((error: unknown) => {
    throw cannotListen(host, port, error);
  });
  await once(probe.close(), 'close');
}

/** Returns the URL at which this machine reaches the application. */
export async function listen(
  application: NestFastifyApplication,
  host: string,
  port: number,
): Promise<string> {
  try {
    await application.listen({ host, port, backlog: 4096 });
  } catch (error) {
    throw cannotListen(host, port, error);
  }
  const address = application.getHttpServer().address();
  const reachable = host === '0.0.0.0' ? '127.0.0.1' : host === '::' ? '::1' : host;
  const taken = typeof address === 'object' && address !== null ? address.port : port;
  return `http://${isIPv6(reachable) ? `[${reachable}]` : reachable}:${taken}`;
}
