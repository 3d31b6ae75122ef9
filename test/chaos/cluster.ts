// NATS, three ledgers and the other four services, each a process that can be killed and paused.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { SERVICES } from '../support/belay.ts';
import { startNats } from '../support/nats.ts';

/** By name. Every ledger has the role `runs`, so streams change owner whenever one is killed or paused. */
export const PROCESSES = {
  ...Object.fromEntries(SERVICES.map((service) => [service, { service }])),
  'ledger-2': { service: 'ledger', roles: 'runs,projector' },
  'ledger-3': { service: 'ledger', roles: 'runs' },
};

export async function startCluster(project) {
  const pidFile = join(project.dir, 'nats.pid');
  const nats = await startNats({ config: `pid_file: ${JSON.stringify(pidFile)}` });
  const up = {};
  /** Every process that was started, oldest first. */
  const lives = [];
  const killed: string[] = [];
  const pidOf = (target) =>
    target === 'nats' ? Number(readFileSync(pidFile, 'utf8')) : up[target].child.pid;

  async function serve(name) {
    const { service, roles } = PROCESSES[name];
    const started = project.launch([service], {
      BELAY_NATS_URL: nats.url,
      BELAY_ACK_WAIT: '2s',
      BELAY_LEDGER_ROLES: roles,
    });
    lives.push({ service: name, ...started });
    up[name] = await project.ready(started);
  }

  await Promise.all(Object.keys(PROCESSES).map(serve));

  return {
    natsUrl: nats.url,
    killed,
    gateway: () => up.gateway,
    logs: () => lives.map(({ output }) => output.stderr).join(''),

    /** The services that ended with no signal from here, with their last words. */
    crashes: () =>
      lives
        .filter(({ child }) => !child.killed && (child.exitCode ?? child.signalCode) !== null)
        .map(({ service, output }) => `${service}: ${output.stderr.slice(-500)}`),

    async kill({ targets, wipe, ms }) {
      await Promise.all(targets.map((target) => (target === 'nats' ? nats : up[target]).kill()));
      killed.push(...targets);
      await sleep(ms);
      await Promise.all(
        targets.map((target) => (target === 'nats' ? nats.restart({ wipe }) : serve(target))),
      );
    },

    async pause({ targets: [target], ms }) {
      process.kill(pidOf(target), 'SIGSTOP');
      await sleep(ms);
      process.kill(pidOf(target), 'SIGCONT');
    },

    /** In order, and the ledger that seals last, so that it seals all that is stored. */
    async stop() {
      const { ledger, ...others } = up;
      await Promise.all(Object.values(others).map((service) => service.stop()));
      await ledger.stop();
      await nats.stop();
    },
  };
}
