// Three ledgers and the other four services, each a process that can be killed and paused, as can the site's NATS.
import { setTimeout as sleep } from 'node:timers/promises';
import { SERVICES } from '../support/belay.ts';

/** By name. Every ledger has the role `runs`, so streams change owner whenever one is killed or paused. */
export const PROCESSES = {
  ...Object.fromEntries(SERVICES.map((service) => [service, { service }])),
  'ledger-2': { service: 'ledger', roles: 'runs,projector' },
  'ledger-3': { service: 'ledger', roles: 'runs' },
};

export async function startCluster(project, site) {
  const { nats } = site;
  const up = {};
  /** Every process that was started, oldest first. */
  const lives = [];
  const killed: string[] = [];
  const pidOf = (target) => nats[target]?.pid() ?? up[target].child.pid;

  async function serve(name) {
    const { service, roles } = PROCESSES[name];
    const { environment, launcher } = site.placeOf(name);
    const settings = { BELAY_NATS_URL: site.natsUrl, BELAY_ACK_WAIT: '2s', BELAY_LEDGER_ROLES: roles };
    const started = project.launch([service], { ...settings, ...environment }, launcher);
    lives.push({ service: name, ...started });
    up[name] = await project.ready(started);
  }

  await Promise.all(Object.keys(PROCESSES).map(serve));

  return {
    killed,
    gateway: () => up.gateway,
    logs: () => lives.map(({ service, output }) => `# ${service}\n${output.stderr}`).join(''),

    /** The services that ended with no signal from here, with their last words. */
    crashes: () =>
      lives
        .filter(({ child }) => !child.killed && (child.exitCode ?? child.signalCode) !== null)
        .map(({ service, output }) => `${service}: ${output.stderr.slice(-500)}`),

    async kill({ targets, wipe, ms }) {
      await Promise.all(targets.map((target) => (nats[target] ?? up[target]).kill()));
      killed.push(...targets);
      await sleep(ms);
      await Promise.all(targets.map((target) => nats[target]?.restart({ wipe }) ?? serve(target)));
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
      await Promise.all(Object.values(nats).map((node) => node.stop()));
    },
  };
}
