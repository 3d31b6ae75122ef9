// What the Compose file must keep to. No container is started.
import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { RELEASE } from './nats-server.mjs';

const read = (path: string) =>
  parse(readFileSync(new URL(`../${path}`, import.meta.url), 'utf8'), { merge: true });
const { services } = read('docker-compose.yml');

it('runs the release of NATS that is tested', () => {
  expect(services.nats.image).toBe(`nats:${RELEASE.slice(1)}-alpine`);
});

it('relaxes confinement only for the executor of commands, which shares no secrets and starts on request', () => {
  const relaxed = Object.keys(services).filter((name) => /unconfined/.test(services[name].security_opt));
  expect(relaxed).toEqual(['command-executor']);
  expect(services['command-executor']).toMatchObject({
    profiles: ['commands'],
    cap_drop: ['ALL'],
    env_file: [{ path: '.env.command-executor' }],
  });
});

it("sends the example's command tools to that executor", () => {
  const pools = new Set(read('definitions/tools/workspace.yaml').map(({ pool }) => pool));
  expect([...pools]).toEqual([services['command-executor'].environment.BELAY_POOLS]);
});
