import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';

function start(flags, variables = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'belay-heap-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const script = join(folder, 'main.mjs');
  writeFileSync(
    script,
    `import { limitYoungGeneration } from '${new URL('./heap.ts', import.meta.url).href}';
    limitYoungGeneration();
    const { pid, execArgv, argv, env } = process;
    console.log(JSON.stringify({ pid, execArgv, args: argv.slice(2), kept: env.KEPT, arenas: env.MALLOC_ARENA_MAX }));`,
  );
  const { pid, stdout, stderr } = spawnSync(process.execPath, [...flags, script, 'serve', 'a b'], {
    env: { KEPT: 'yes', ...variables },
    encoding: 'utf8',
  });
  const { execArgv, arenas, ...rest } = JSON.parse(stdout);
  expect({ ...rest, stderr }).toEqual({ pid, args: ['serve', 'a b'], kept: 'yes', stderr: '' });
  return { execArgv, arenas };
}

describe.runIf(process.execve && process.features.typescript)('the young generation', () => {
  test('is limited in the same process, which keeps its flags, arguments and environment', () => {
    expect(start(['--no-deprecation']).execArgv).toEqual(['--max-semi-space-size=16', '--no-deprecation']);
  });

  test('keeps the size that the user chose', () => {
    expect(start(['--max-semi-space-size=64']).execArgv).toEqual(['--max-semi-space-size=64']);
  });

  test("comes with a limit on the allocator's arenas, unless the user chose one", () => {
    expect(start([]).arenas).toBe('2');
    expect(start([], { MALLOC_ARENA_MAX: '8' }).arenas).toBe('8');
  });
});
