import { randomInt } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { once, type EventEmitter } from 'node:events';
import { createServer } from 'node:net';

/** Below the ports that Linux, macOS and Windows lend to `listen(0)` and to outgoing connections. */
const [LOWEST, HIGHEST] = [20_000, 32_767];
const ATTEMPTS = 100;

function binds(socket: EventEmitter): Promise<boolean> {
  return once(socket, 'listening').then(
    () => true,
    () => false,
  );
}

async function isFree(port: number): Promise<boolean> {
  const probe = createServer().listen(port, '127.0.0.1');
  if (!(await binds(probe))) return false;
  await once(probe.close(), 'close');
  return true;
}

/**
 * A loopback port that no other test takes while nothing listens on it: for a server that restarts, or is down.
 * The UDP port of the same number is the reservation, which lasts as long as this process.
 */
export async function reservePort(): Promise<number> {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const port = randomInt(LOWEST, HIGHEST);
    const reservation = createSocket('udp4').bind(port, '127.0.0.1').unref();
    if ((await binds(reservation)) && (await isFree(port))) return port;
    reservation.close();
  }
  throw new Error(`Found no free port between ${LOWEST} and ${HIGHEST}.`);
}
