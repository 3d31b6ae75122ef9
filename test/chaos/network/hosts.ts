// A network namespace for each host, joined by a veth pair to this process's own, which routes between them.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { promisify } from 'node:util';
import { findProgram } from '../../support/postgres.ts';

const SUBNET = '10.77.0';
/** This process's address, which no cut takes from any host. */
export const ROUTER = `${SUBNET}.1`;

/** Nothing listens on port 1, so a host that can be reached refuses. */
const PROBE = `
  require('node:net').connect(1, process.argv[1]).on('error', ({ code }) => process.stdout.write(code, process.exit));
  setTimeout(() => setImmediate(process.exit), 300);`;

function run([program, ...args]: string[], input = '') {
  const running = promisify(execFile)(program, args);
  running.child.stdin.end(input);
  return running;
}

const ip = (commands: string[], launcher: string[] = []) =>
  run([...launcher, findProgram('ip'), '-batch', '-'], `${commands.join('\n')}\n`);

async function addHost(number: number) {
  // The namespace has no name to clean up. It lasts as long as this `cat`, which ends with this process.
  const holder = spawn('unshare', ['--net', 'sh', '-c', 'echo && exec cat']);
  await once(holder.stdout, 'data');
  const host = `${SUBNET}.${number}`;
  const launcher = ['nsenter', `--net=/proc/${holder.pid}/ns/net`];
  await ip([
    `link add name host${number} type veth peer name eth0 netns ${holder.pid}`,
    `address add ${ROUTER}/32 dev host${number}`,
    `link set dev host${number} up`,
    `route add ${host} dev host${number}`,
  ]);
  await ip(
    [
      'link set dev lo up',
      `address add ${host}/24 dev eth0 noprefixroute`,
      'link set dev eth0 up',
      `route add default via ${ROUTER} dev eth0 onlink`,
    ],
    launcher,
  );
  return { host, launcher };
}

export async function createHosts(names: string[]) {
  if (Object.keys(networkInterfaces()).length > 0)
    throw new Error('The trial must have a network namespace of its own: use npm run chaos -- --network.');
  await ip(['link set dev lo up']);
  writeFileSync('/proc/sys/net/ipv4/ip_forward', '1');
  const places = Object.fromEntries(
    await Promise.all(names.map(async (name, index) => [name, await addHost(index + 2)])),
  );

  async function assertSilent(name: string, other: string) {
    const { stdout } = await run([
      ...places[name].launcher,
      process.execPath,
      '-e',
      PROBE,
      places[other].host,
    ]);
    if (stdout !== '') throw new Error(`${name} got ${stdout} from ${other}, across a cut.`);
  }

  return {
    places,

    /** The router drops all that passes between `name` and `others`, and tells neither side. Their links stay up. */
    async whileCut(name: string, others: string[], during: () => Promise<unknown>) {
      const near = places[name].host;
      const ways = others
        .filter((other) => other !== name)
        .flatMap((other) => [
          `from ${near} to ${places[other].host}`,
          `from ${places[other].host} to ${near}`,
        ]);
      await ip(ways.map((way) => `rule add ${way} blackhole`));
      try {
        await Promise.all([
          during(),
          assertSilent(
            name,
            others.find((other) => other !== name),
          ),
        ]);
      } finally {
        await ip(ways.map((way) => `rule delete ${way} blackhole`));
      }
    },
  };
}
