import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { createProject } from '../support/belay.ts';
import { startKurrentDouble } from '../support/kurrent-double/index.ts';

let project, double;
const under = (prefix) => ({ BELAY_STORE_URL: `${double.url}&streamPrefix=${prefix}` });

beforeAll(async () => {
  double = await startKurrentDouble();
  project = createProject({
    'agents/clerk.yaml': { name: 'clerk', instructions: 'Help.', model: 'openai/any' },
  });
  const made = await project.belay(['keys', 'create', 'ci', '--scope', 'runs:read'], under('acme.'));
  expect(made.code, made.stderr).toBe(0);
});

afterAll(() => Promise.all([project.close(), double.stop()]));

it.each([['verify'], ['runs'], ['halt', '--reason', 'Stop.']])(
  'belay %s finds no store under a mistyped prefix, and makes none',
  async (...command) => {
    const events = double.log.all.length;
    const { code, stderr } = await project.belay(command, under('amce.'));
    expect([code, stderr]).toEqual([2, expect.stringMatching(/There is no store .*streamPrefix/)]);
    expect(double.log.all).toHaveLength(events);
  },
);

it('verifies the store under the right prefix', async () => {
  const { code, stdout } = await project.belay(['verify', '--json'], under('acme.'));
  expect([code, JSON.parse(stdout).events > 0]).toEqual([0, true]);
});

it('finds no store in a mistyped BELAY_DATA, and makes none', async () => {
  const { code, stderr } = await project.belay(['approvals'], { BELAY_DATA: 'mistyped' });
  expect([code, stderr]).toEqual([2, expect.stringContaining('There is no store')]);
  expect(existsSync(join(project.dir, 'mistyped'))).toBe(false);
});
