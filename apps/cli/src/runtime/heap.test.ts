import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';

function start(...flags) {
  const folder = mkdtempSync(join(tmpdir(), 'belay-heap-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const script = join(folder, 'main.mjs');
  writeFileSync(
    script,
    `import { limitYoungGeneration } from '${new URL('./heap.ts', import.meta.url).href}';
    limitYoungGeneration();
    const { pid, execArgv, argv, env } = process;
    console.log(JSON.stringify({ pid, execArgv, args: argv.slice(2), kept: env.KEPT }));`,
  );
  const { pid, stdout, stderr } = spawnSync(process.execPath, [...flags, script, 'serve', 'a b'], {
    env: { KEPT: 'yes' },
    encoding: 'utf8',
  });
  const { execArgv, ...rest } = JSON.parse(stdout);
  expect({ ...rest, stderr }).toEqual({ pid, args: ['serve', 'a b'], kept: 'yes', stderr: '' });
  return execArgv;
}

describe.runIf(process.execve && process.features.typescript)('the young generation', () => {
  test('is limited in the same process, which keeps its flags, arguments and environment', () => {
    expect(start('--no-deprecation')).toEqual(['--max-semi-space-size=16', '--no-deprecation']);
  });

  test('keeps the size that the user chose', () => {
    expect(start('--max-semi-space-size=64')).toEqual(['--max-semi-space-size=64']);
  });
});
