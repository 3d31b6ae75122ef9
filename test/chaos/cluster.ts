// NATS and the five services, each a process that can be killed and paused.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { SERVICES } from '../support/belay.ts';
import { startNats } from '../support/nats.ts';

export async function startCluster(project) {
  const pidFile = join(project.dir, 'nats.pid');
  const nats = await startNats({ config: `pid_file: ${JSON.stringify(pidFile)}` });
  const up = {};
  /** Every process that was started, oldest first. */
  const lives = [];
  const killed: string[] = [];
  const pidOf = (target) =>
    target === 'nats' ? Number(readFileSync(pidFile, 'utf8')) : up[target].child.pid;

  async function serve(service) {
    const started = project.launch([service], { BELAY_NATS_URL: nats.url, BELAY_ACK_WAIT: '2s' });
    lives.push({ service, ...started });
    up[service] = await project.ready(started);
  }

  await Promise.all(SERVICES.map(serve));

  return {
    natsUrl: nats.url,
    killed,
    gateway: () => up.gateway,
    ledgerLog: (): string => up.ledger.output.stderr,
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

    /** In order, so that the ledger seals all that it has stored. */
    async stop() {
      await Promise.all(Object.values(up).map((service) => service.stop()));
      await nats.stop();
    },
  };
}
