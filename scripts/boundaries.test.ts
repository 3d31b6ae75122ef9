import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';

type Case = [path: string, code: string, rule?: string];

const ROOT = resolve(import.meta.dirname, '..');
const IMPORTS = 'no-restricted-imports';
const from = (module: string) => `export * from '${module}';`;

const FORBIDDEN: Case[] = [
  // Read from the folder, so that a new app that the rules do not name fails here.
  ...readdirSync(join(ROOT, 'apps')).map((app): Case => [
    'libs/bus/src/a.ts',
    from(`@belay/${app}`),
    IMPORTS,
  ]),
  ['apps/guard/src/a.ts', from('@belay/ledger'), IMPORTS],
  ['apps/guard/src/a.ts', `export const lazy = import('@belay/planner');`, IMPORTS],
  ['apps/guard/src/a.test.ts', from('@belay/ledger'), IMPORTS],
  ['apps/guard/src/a.ts', from('../../ledger/src/index.ts'), IMPORTS],
  ['apps/cli/src/deep/a.ts', from('../../../../libs/store/src/index.ts'), IMPORTS],
  ['libs/bus/src/a.ts', from('../../../test/support/nats.ts'), IMPORTS],
  ['libs/core/src/a.ts', from('../../store/src/index.ts'), IMPORTS],
  ['libs/contracts/src/a.ts', from('@belay/core'), IMPORTS],
  ['libs/core/src/a.ts', from('@belay/policy'), IMPORTS],
  ['libs/policy/src/a.ts', from('@belay/store'), IMPORTS],
  ...['contracts', 'core', 'policy'].flatMap((lib): Case[] => [
    [`libs/${lib}/src/a.ts`, from('@nestjs/common'), IMPORTS],
    [`libs/${lib}/src/a.ts`, from('node:fs'), IMPORTS],
    [`libs/${lib}/src/a.ts`, from('node:timers/promises'), IMPORTS],
    [`libs/${lib}/src/a.ts`, `export { randomUUID } from 'node:crypto';`, IMPORTS],
    [`libs/${lib}/src/a.ts`, `import fs from 'fs'; export { fs };`, 'prefer-node-protocol'],
  ]),
  ...['core', 'policy'].flatMap((lib): Case[] => [
    [`libs/${lib}/src/a.ts`, 'export const now = Date.now();', 'no-restricted-properties'],
    [`libs/${lib}/src/a.ts`, 'export const draw = Math.random();', 'no-restricted-properties'],
    [`libs/${lib}/src/a.ts`, 'export const { env } = process;', 'no-restricted-globals'],
    [`libs/${lib}/src/a.ts`, 'export const timer = setTimeout(() => 0, 1);', 'no-restricted-globals'],
  ]),
];

const ALLOWED: Case[] = [
  ['apps/cli/src/a.ts', from('@belay/ledger')],
  ['apps/ledger/src/a.ts', from('@belay/store')],
  ['apps/ledger/src/runs/a.ts', from('../definitions/publish.ts')],
  ['libs/core/src/a.ts', from('@belay/contracts')],
  ['libs/core/src/a.ts', `export { hash } from 'node:crypto';`],
  ['libs/core/src/a.ts', 'export const at = new Date(0).toISOString();'],
  ['libs/core/src/a.test.ts', from('node:fs')],
  ['libs/policy/src/a.ts', from('@belay/core')],
  ['libs/policy/src/a.ts', from('node:path')],
  ['libs/bus/src/a.test.ts', from('../../../test/support/nats.ts')],
];

describe('the import boundaries', () => {
  const cases = [...FORBIDDEN, ...ALLOWED];
  const fileOf = (item: Case) => item[0].replace('/a.', `/case-${cases.indexOf(item)}.`);
  let folder: string;
  let diagnostics: { filename: string; code: string }[];

  function rulesBrokenBy(item: Case) {
    const own = diagnostics.filter(({ filename }) => filename === fileOf(item));
    return [...new Set(own.map(({ code }) => /\((.*)\)/.exec(code)?.[1]))];
  }

  beforeAll(() => {
    folder = mkdtempSync(join(tmpdir(), 'belay-lint-'));
    const config = JSON.parse(readFileSync(join(ROOT, '.oxlintrc.json'), 'utf8'));
    // The cases import modules that do not exist, so there are no types to be aware of.
    writeFileSync(join(folder, '.oxlintrc.json'), JSON.stringify({ ...config, options: {} }));
    for (const item of cases) {
      mkdirSync(dirname(join(folder, fileOf(item))), { recursive: true });
      writeFileSync(join(folder, fileOf(item)), item[1]);
    }
    const oxlint = join(ROOT, 'node_modules', 'oxlint', 'bin', 'oxlint');
    const { stdout } = spawnSync(process.execPath, [oxlint, '--format=json'], {
      cwd: folder,
      encoding: 'utf8',
    });
    ({ diagnostics } = JSON.parse(stdout));
  });

  afterAll(() => rmSync(folder, { recursive: true }));

  it.for(FORBIDDEN)('forbid in %s: %s', (item) => {
    expect(rulesBrokenBy(item)).toEqual([item[2]]);
  });

  it.for(ALLOWED)('allow in %s: %s', (item) => {
    expect(rulesBrokenBy(item)).toEqual([]);
  });
});
